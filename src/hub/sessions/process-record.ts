import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { hideInWords } from '../../../protocol/secret-text.ts';
import { type ProcessView, processStateSchema } from '../../../protocol/session.ts';
import { type PodRecord, podRecordSchema } from './pod-record.ts';

/** How to reach a container's engine, as captured at launch. */
const containerSchema = z.object({
  executable: z.string(),
  cwd: z.string(),
  name: z.string(),
  env: z.record(z.string(), z.string()),
});
export type Container = z.infer<typeof containerSchema>;

const text = z.string().nullable();
const number = z.number().nullable();

/** The process that a start spawned on the hub's host. */
const hostProcessSchema = z.object({
  /** `null` until the spawn is on record. */
  pid: number,
  /** With `pid`, names one process for good. Nothing is signalled without it. */
  pidStartTime: text,
  /** Linux counts start times from boot, so after a reboot another process can have the same pair. */
  bootId: text,
  /** Set while `pid` is only a wrapper's: the file in which the worker's will appear. */
  pidFile: text,
});
export type HostProcess = z.infer<typeof hostProcessSchema>;

/** What a launcher needs to find its worker again. A container's `host` is its engine's client, and a pod has none. */
const workerRefSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('process'), host: hostProcessSchema }),
  z.object({ kind: z.literal('container'), host: hostProcessSchema, container: containerSchema }),
  z.object({ kind: z.literal('pod'), host: hostProcessSchema, pod: podRecordSchema }),
]);
export type WorkerRef = z.infer<typeof workerRefSchema>;

/** Enough for a later hub to adopt the worker. The fields that `ProcessView` has too are described there. */
export const processRecordSchema = z.object({
  state: processStateSchema,
  ref: workerRefSchema,
  ladder: z.object({ stopTimeoutMs: z.number(), sigtermGraceMs: z.number(), sigkillGraceMs: z.number() }),
  confirmationTimeoutMs: number,
  startedAt: z.number(),
  exitedAt: number,
  exitCode: number,
  signal: text,
  error: text,
  output: text,
  stopRequested: z.boolean(),
  automatic: z.boolean(),
  /** The spec has changed since it started, so it begins no further run. */
  outdated: z.boolean().default(false),
  processGroupKilled: z.boolean(),
  command: z.string(),
  args: z.array(z.string()),
  cwd: z.string(),
  logPath: text,
});
export type ProcessRecord = Readonly<z.infer<typeof processRecordSchema>>;

const BOOT_ID_FILE = '/proc/sys/kernel/random/boot_id';

export function currentBootId(): string | null {
  return existsSync(BOOT_ID_FILE) ? readFileSync(BOOT_ID_FILE, 'utf8').trim() : null;
}

export function unstartedHost(pidFile: string | null): HostProcess {
  return { pid: null, pidStartTime: null, bootId: currentBootId(), pidFile };
}

/** The record of a process that has not ended. `secrets` are hidden in its command line. */
export function liveRecord(
  launch: Pick<ProcessRecord, 'cwd' | 'ref' | 'ladder' | 'confirmationTimeoutMs'> & {
    argv: string[];
    secrets: string[];
  },
  logPath: string | null,
): ProcessRecord {
  const { cwd, ref, ladder, confirmationTimeoutMs } = launch;
  const forms = launch.secrets.flatMap((secret) => [secret, encodeURIComponent(secret)]);
  const hide = (word: string): string => forms.reduce((text, secret) => text.replaceAll(secret, '***'), word);
  const [command = '', ...args] = launch.argv.map(hide);
  return {
    ...{ command, args, cwd, ref, ladder, confirmationTimeoutMs, logPath },
    ...{
      state: 'starting',
      startedAt: Date.now(),
      exitedAt: null,
      exitCode: null,
      signal: null,
      error: null,
      output: null,
    },
    ...{ stopRequested: false, automatic: false, outdated: false, processGroupKilled: false },
  };
}

export function isAlive(record: ProcessRecord | null): record is ProcessRecord {
  return record?.state === 'starting' || record?.state === 'running' || record?.state === 'stopping';
}

export function podOf(record: Pick<ProcessRecord, 'ref'> | null): PodRecord | null {
  return record?.ref.kind === 'pod' ? record.ref.pod : null;
}

/** The session's pod, if a command can be run in it. Its worker may connect before the cluster says that it runs. */
export function runningPodOf(session: {
  record: { process: ProcessRecord | null };
  live: { connected: boolean };
}): PodRecord | null {
  const { process } = session.record;
  const pod = isAlive(process) ? podOf(process) : null;
  return pod && !pod.ending && (pod.hasRun || session.live.connected) ? pod : null;
}

export function processView(record: ProcessRecord): ProcessView {
  const { ref, ladder: _a, confirmationTimeoutMs: _b, outdated: _c, ...view } = record;
  return {
    ...view,
    args: hideInWords(view.args),
    pid: ref.host.pid,
    container: ref.kind === 'container' ? ref.container.name : null,
    pod: ref.kind === 'pod' ? `${ref.pod.cluster.namespace}/${ref.pod.name}` : null,
  };
}
