import type { JsonObject } from '../../../protocol/json.ts';
import { type RemoteCall, RemoteError } from '../link/remote-call.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { Writer } from '../store/writer.ts';
import { type Child, type Children, isChild } from './children.ts';

const MAX_RETAINED = 128;

export type Health = { health: 'healthy' | 'degraded' | 'unknown'; reason: string };

const STOPPED_HEALTH: Health = { health: 'unknown', reason: 'it has stopped' };

export function healthOf({ record, live, progress }: Child, storageFailure: string | null): Health {
  const degraded = (reason: string): Health => ({ health: 'degraded', reason });
  if (record.parent.lifecycle === 'stopped') return STOPPED_HEALTH;
  if (record.parent.cleanup) return degraded(record.parent.cleanup.reason);
  if (storageFailure !== null) return degraded(`the hub cannot write to its database: ${storageFailure}`);
  if (live.worker?.storageFailed) return degraded('it cannot save its state');
  if (live.identity.state === 'stale') return degraded('its event socket is closed');
  if (progress.stats.protocolErrors > 0) return degraded('it has sent malformed events');
  if (live.identity.state === 'live') return { health: 'healthy', reason: 'it is connected' };
  return { health: 'unknown', reason: 'it has not reported yet' };
}

function isOwnedBy({ record: { parent } }: Child, { session, workerId }: RemoteCall): boolean {
  return (
    parent.sessionId === session.id && parent.lifecycleId === session.record.lifecycleId && parent.workerId === workerId
  );
}

/** The children that a caller may address: its own, and for a while those of them that have stopped. */
export class Roster {
  #stopped: { child: Child; until: number }[] = [];

  constructor(private readonly options: { sessions: Sessions; children: Children; writer: Writer; ttlMs: number }) {
    options.sessions.on('retired', (session) => isChild(session) && this.#retain(session));
  }

  list(call: RemoteCall): Child[] {
    const all = [...this.#retained().map(({ child }) => child), ...this.options.children.all()];
    return all.filter((child) => isOwnedBy(child, call)).sort((a, b) => a.key - b.key);
  }

  /** Someone else's child and one that never was are refused alike. */
  get(call: RemoteCall, id: string): Child {
    const child = this.list(call).find((each) => each.id === id);
    if (!child) throw new RemoteError('unauthorized', 'subagent_id does not name a direct child of this worker');
    return child;
  }

  statusOf(child: Child): JsonObject {
    const { record, live, progress } = child;
    return {
      subagent_id: child.id,
      parent: record.parent.sessionId,
      lifecycle: record.parent.lifecycle,
      policy: record.confirmMode,
      ...healthOf(child, this.options.writer.failure),
      observed_at: progress.lastEvent && new Date(progress.lastEvent.at).toISOString(),
      active: live.activeRunId !== null,
      process_state: record.process?.state ?? 'not-started',
      connected: live.connected,
      run_id: live.activeRunId,
      pending_approvals: live.pendingApprovals,
      error: record.parent.error,
    };
  }

  #retained(): { child: Child; until: number }[] {
    this.#stopped = this.#stopped.filter(({ until }) => until > Date.now()).slice(-MAX_RETAINED);
    return this.#stopped;
  }

  #retain(child: Child): void {
    const { ttlMs } = this.options;
    this.#stopped = [...this.#retained(), { child, until: Date.now() + ttlMs }];
  }
}
