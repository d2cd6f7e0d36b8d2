import type { StopResult } from '../../../protocol/session.ts';
import { launcherOf } from '../launch/launchers.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import type { Links } from '../link/links.ts';
import { isAlive, type ProcessRecord } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';

const POLL_MS = 100;

export type StopOptions = {
  supervisor: Supervisor;
  links: Links;
  /** How long a worker that we did not start gets to disconnect. */
  stopTimeoutMs: number;
  forceKillProcessGroup: boolean;
  /** Comes while the worker is still there. It never rejects. */
  beforeStop(session: SessionState): Promise<void>;
};

/** The ladder that ends a worker: ask over its socket, then SIGTERM, then SIGKILL. */
export class Stopper {
  constructor(private readonly options: StopOptions) {}

  async stop(session: SessionState): Promise<StopResult> {
    const { supervisor, forceKillProcessGroup } = this.options;
    await supervisor.check(session);
    const record = session.record.process;
    if (!isAlive(record)) return this.#stopUnsupervised(session);
    if (record.state !== 'stopping')
      supervisor.update(session, { state: 'stopping', stopRequested: true, automatic: false });
    if (record.ref.kind === 'pod') await this.options.beforeStop(session);
    if (this.#askToShutDown(session) && (await this.#ends(session, record.ladder.stopTimeoutMs))) {
      return { ok: true, how: 'shutdown-signal', forced: false };
    }
    await launcherOf(session).signal('SIGTERM', false);
    if (await this.#ends(session, record.ladder.sigtermGraceMs)) return { ok: true, how: 'sigterm', forced: true };
    return this.#sigkill(session, record, forceKillProcessGroup);
  }

  /** Skips the ladder, and reaches the worker's whole process group. */
  async kill(session: SessionState): Promise<StopResult> {
    await this.options.supervisor.check(session);
    const record = session.record.process;
    if (isAlive(record)) return this.#sigkill(session, record, true);
    return { ok: record !== null, how: record ? 'already-exited' : 'not-started', forced: false };
  }

  async #sigkill(session: SessionState, record: ProcessRecord, wholeGroup: boolean): Promise<StopResult> {
    if (isAlive(session.record.process)) {
      this.options.supervisor.update(session, {
        state: 'stopping',
        stopRequested: true,
        automatic: record.state === 'stopping' && record.automatic,
        processGroupKilled: wholeGroup,
      });
      await launcherOf(session).signal('SIGKILL', wholeGroup);
    }
    const ok = await this.#ends(session, record.ladder.sigkillGraceMs);
    return { ok, how: !ok ? 'stop-failed' : wholeGroup ? 'sigkill-process-group' : 'sigkill', forced: true };
  }

  /** A worker started elsewhere can only be asked. */
  async #stopUnsupervised(session: SessionState): Promise<StopResult> {
    if (!this.#askToShutDown(session)) {
      return { ok: true, how: session.record.process ? 'already-exited' : 'not-started', forced: false };
    }
    const ok = await session.changed.until(() => !session.live.connected, { timeoutMs: this.options.stopTimeoutMs });
    return { ok, how: ok ? 'shutdown-signal' : 'stop-failed', forced: false };
  }

  #askToShutDown(session: SessionState): boolean {
    try {
      this.options.links.get(session).send('signal', { operation: 'shutdown' });
      return true;
    } catch {
      return false;
    }
  }

  async #ends(session: SessionState, timeoutMs: number): Promise<boolean> {
    const hasEnded = (): boolean => !isAlive(session.record.process);
    for (const deadline = Date.now() + timeoutMs; !hasEnded() && Date.now() < deadline; ) {
      await session.changed.until(hasEnded, { timeoutMs: Math.min(POLL_MS, deadline - Date.now()) });
      await this.options.supervisor.check(session);
    }
    return hasEnded();
  }
}
