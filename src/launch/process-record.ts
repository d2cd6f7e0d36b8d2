import type { ProcessView } from '../../protocol/session.ts';

/** How to reach a container's engine, as captured at launch. */
export type Container = { executable: string; cwd: string; name: string; env: Record<string, string> };

export type StopLadder = { stopTimeoutMs: number; sigtermGraceMs: number; sigkillGraceMs: number };

/** Enough for a later hub to adopt the worker. */
export type ProcessRecord = Omit<ProcessView, 'container'> & {
  /** With `pid`, names one process for good. Nothing is signalled without it. */
  pidStartTime: string | null;
  container: Container | null;
  /** Where the worker writes its pid, if the spawned process is only a wrapper. */
  pidFile: string | null;
  ladder: StopLadder;
  confirmationTimeoutMs: number | null;
};

export function isAlive(record: ProcessRecord | null): record is ProcessRecord {
  return record?.state === 'starting' || record?.state === 'running' || record?.state === 'stopping';
}

export function processView(record: ProcessRecord): ProcessView {
  const { pidStartTime: _a, pidFile: _b, ladder: _c, confirmationTimeoutMs: _d, container, ...view } = record;
  return { ...view, container: container?.name ?? null };
}
