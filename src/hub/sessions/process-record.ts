import { existsSync, readFileSync } from 'node:fs';
import type { ProcessView } from '../../../protocol/session.ts';

/** How to reach a container's engine, as captured at launch. */
export type Container = { executable: string; cwd: string; name: string; env: Record<string, string> };

export type StopLadder = { stopTimeoutMs: number; sigtermGraceMs: number; sigkillGraceMs: number };

/** Enough for a later hub to adopt the worker. */
export type ProcessRecord = Omit<ProcessView, 'container'> & {
  /** With `pid`, names one process for good. Nothing is signalled without it. */
  pidStartTime: string | null;
  /** Linux counts start times from boot, so after a reboot another process can have the same pair. */
  bootId: string | null;
  container: Container | null;
  /** Where the worker writes its pid, if the spawned process is only a wrapper. */
  pidFile: string | null;
  ladder: StopLadder;
  confirmationTimeoutMs: number | null;
};

const BOOT_ID_FILE = '/proc/sys/kernel/random/boot_id';

export function currentBootId(): string | null {
  return existsSync(BOOT_ID_FILE) ? readFileSync(BOOT_ID_FILE, 'utf8').trim() : null;
}

/** The record of a process that has not ended. `secrets` are hidden in its command line. */
export function liveRecord(
  launch: Pick<ProcessRecord, 'cwd' | 'container' | 'pidFile' | 'ladder' | 'confirmationTimeoutMs'> & {
    argv: string[];
    secrets: string[];
  },
  logPath: string | null,
): ProcessRecord {
  const { cwd, container, pidFile, ladder, confirmationTimeoutMs } = launch;
  const forms = launch.secrets.flatMap((secret) => [secret, encodeURIComponent(secret)]);
  const hide = (word: string): string => forms.reduce((text, secret) => text.replaceAll(secret, '***'), word);
  const [command = '', ...args] = launch.argv.map(hide);
  return {
    ...{ command, args, cwd, container, pidFile, ladder, confirmationTimeoutMs, logPath },
    ...{ state: 'starting', startedAt: Date.now(), pid: null, pidStartTime: null, bootId: currentBootId() },
    ...{ exitedAt: null, exitCode: null, signal: null, error: null, output: null },
    ...{ stopRequested: false, processGroupKilled: false },
  };
}

export function isAlive(record: ProcessRecord | null): record is ProcessRecord {
  return record?.state === 'starting' || record?.state === 'running' || record?.state === 'stopping';
}

export function processView(record: ProcessRecord): ProcessView {
  const {
    pidStartTime: _a,
    pidFile: _b,
    ladder: _c,
    confirmationTimeoutMs: _d,
    bootId: _e,
    container,
    ...view
  } = record;
  return { ...view, container: container?.name ?? null };
}
