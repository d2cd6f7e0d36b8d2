import { errorMessage } from '../../../protocol/text.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import { endsWithin } from '../checkouts/patience.ts';
import type { Claims } from '../claims/claims.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import { runningPodOf } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Terminals } from '../terminal/terminals.ts';

const FILL_ATTEMPTS = 3;
const CANCEL_WAIT_MS = 5000;
const LAST_LOOK_MS = 60_000;

export type PodKeeperOptions = {
  sessions: Sessions;
  checkouts: Checkouts;
  claims: Claims;
  supervisor: Supervisor;
  terminals: Terminals;
  cancelRun(session: SessionState): void;
};

function hasReported({ progress, record }: SessionState): boolean {
  return (progress.lastEvent?.at ?? 0) > (record.process?.startedAt ?? 0);
}

/** Gives a new pod its checkout, and takes the last look at it before a pod is stopped. */
export class PodKeeper {
  /** The start whose pod has been seen to. */
  readonly #greeted = new WeakMap<SessionState, string>();
  /** The start whose pod is on record as one that may have written to the claim. */
  readonly #noted = new WeakMap<SessionState, string>();

  constructor(private readonly options: PodKeeperOptions) {
    options.sessions.on('changed', (session) => void this.#greet(session));
    options.sessions.on('changed', (session) => this.#noteWorker(session));
    options.terminals.changed.listen(() => this.#noteTerminals());
  }

  resume(): void {
    for (const session of this.options.sessions.inUse().filter((each) => !hasReported(each))) void this.#greet(session);
  }

  /** A run is cancelled first, and the look ends all other processes, so that nothing writes after it. */
  async beforeStop(session: SessionState): Promise<void> {
    const { checkouts, cancelRun } = this.options;
    const { live, record, changed } = session;
    if (!record.checkout || !runningPodOf(session) || !hasReported(session)) return;
    if (live.connected && live.activeRunId !== null) {
      cancelRun(session);
      await changed.until(() => live.activeRunId === null, { timeoutMs: CANCEL_WAIT_MS });
    }
    await endsWithin(
      LAST_LOOK_MS,
      checkouts.withTask(session, (task) => task.checkpoint('review', { occasion: 'stop' })),
    );
  }

  async #greet(session: SessionState): Promise<void> {
    const { checkouts, supervisor } = this.options;
    const { checkout, lifecycleId } = session.record;
    if (!checkout || !runningPodOf(session) || this.#greeted.get(session) === lifecycleId) return;
    this.#greeted.set(session, lifecycleId);
    for (let attempt = 1; session.record.lifecycleId === lifecycleId && runningPodOf(session); attempt++) {
      try {
        await checkouts.withTask(session, (task) => task.checkpoint('review', { occasion: 'start' }));
        return;
      } catch (error) {
        // A worker that has connected has a checkout, and its next run meets the same failure.
        if (hasReported(session)) return;
        if (attempt === FILL_ATTEMPTS)
          return supervisor.failPod(session, `its pod got no checkout, as ${errorMessage(error)}`);
      }
    }
  }

  /** A pod whose worker never came up has done nothing, and a session with only such pods can simply be deleted. */
  #noteWorker(session: SessionState): void {
    const { checkout, lifecycleId, process } = session.record;
    if (!checkout || this.#noted.get(session) === lifecycleId) return;
    if (!runningPodOf(session) || process?.state === 'stopping' || !hasReported(session)) return;
    this.#noted.set(session, lifecycleId);
    this.#markBehind(session);
  }

  #markBehind(session: SessionState): void {
    const task = this.options.checkouts.taskOf(session);
    if (task?.store.exists) this.options.claims.markBehind(task);
  }

  #noteTerminals(): void {
    const { sessions, terminals } = this.options;
    for (const session of sessions.inUse().filter((each) => runningPodOf(each) && terminals.list(each).length > 0)) {
      // The last look of a stop has seen what they did.
      if (session.record.process?.state !== 'stopping') this.#markBehind(session);
    }
  }
}
