import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Sequence } from '../../../protocol/extensions.ts';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import type { Identity, LinkStats, RequestView, Session, SessionSpec, WorkerView } from '../../../protocol/session.ts';
import type { Signal } from '../../system/signal.ts';
import type { ParentLink } from './parent-link.ts';
import { type ProcessRecord, processView } from './process-record.ts';

/** `confirmMode` is a mode that came with the input and waits for its admission. */
export type TrackedRequest = RequestView & { confirmMode?: ConfirmMode };

/** Stored when it changes. */
export type SessionRecord = {
  /** The worker's credential. It survives restarts, or surviving workers would be locked out. */
  token: string;
  createdAt: number;
  spec: SessionSpec;
  confirmMode: ConfirmMode;
  /** New at each supervised start; `""` before the first. */
  lifecycleId: string;
  process: ProcessRecord | null;
  requests: TrackedRequest[];
  parent: ParentLink | null;
  /** On an imported session: how the original hub started it when it had no launch file. */
  importedLaunch?: { launcher: LaunchConfig['launcher']; bin: string };
};

/** Stored in the same transaction as the events that it counts. `workerId` and `sequence` are the replay position. */
export type Progress = {
  workerId: string;
  sequence: Sequence;
  stats: LinkStats;
  lastRunId: string | null;
  lastRunFailed: boolean;
  lastEvent: Session['lastEvent'];
  attentionCursor: number;
};

/** Known only from the worker's socket, and never stored. */
export type LiveState = {
  connected: boolean;
  identity: Identity;
  worker: WorkerView | null;
  /** Kept while the socket is down, since a run goes on without it. */
  activeRunId: string | null;
  pendingApprovals: number;
};

export type SessionState = {
  readonly key: number;
  readonly id: string;
  readonly directory: string;
  readonly record: SessionRecord;
  readonly progress: Progress;
  readonly live: LiveState;
  /** Notified when anything but a counter changes. */
  readonly changed: Signal;
  deleted: boolean;
};

export function initialProgress(): Progress {
  return {
    workerId: '',
    sequence: 0,
    stats: { events: 0, gaps: 0, duplicates: 0, protocolErrors: 0, incarnations: 0 },
    lastRunId: null,
    lastRunFailed: false,
    lastEvent: null,
    attentionCursor: 0,
  };
}

export function initialLiveState(): LiveState {
  return {
    connected: false,
    identity: { state: 'unknown', workerId: null, since: null },
    worker: null,
    activeRunId: null,
    pendingApprovals: 0,
  };
}

/** What operators see: no token, and no environment values. */
export function sessionView({ id, record, progress, live }: SessionState): Session {
  const { env } = record.spec;
  const { parent } = record;
  return {
    id,
    parent: parent && {
      sessionId: parent.sessionId,
      lifecycle: parent.lifecycle,
      error: parent.error,
      task: parent.task,
    },
    createdAt: record.createdAt,
    spec: env
      ? { ...record.spec, env: Object.fromEntries(Object.keys(env).map((name) => [name, '***'])) }
      : record.spec,
    confirmMode: record.confirmMode,
    ...live,
    lastRunId: progress.lastRunId,
    lastRunFailed: progress.lastRunFailed,
    lastEvent: progress.lastEvent,
    attentionCursor: progress.attentionCursor,
    process: record.process && processView(record.process),
    requests: record.requests.map(({ confirmMode: _, ...request }) => request),
    stats: { ...progress.stats },
  };
}
