import { BUDGET, type BudgetSignal } from '../../../protocol/extensions.ts';
import type { WorkerView } from '../../../protocol/session.ts';
import type { Connection } from '../link/connection.ts';
import type { Links } from '../link/links.ts';
import { rootOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

export type BudgetsOptions = { sessions: Sessions; links: Links; defaultUsd: number };

const CANNOT_KEEP =
  'The request was not sent, because the session has a budget and its agent cannot be held to one. ' +
  'Set the budget of this session to 0 to go without.';

/**
 * A run and its subagents share one budget. Each worker stops by itself, so that the budget holds while the hub is
 * away; the hub tells each what the others have spent.
 */
export class Budgets {
  readonly #told = new WeakMap<Connection, BudgetSignal>();

  constructor(private readonly options: BudgetsOptions) {
    // This reaches a worker that has reconnected, and a budget that changes during a run.
    options.sessions.on('changed', (session) => this.#update(session));
  }

  get defaultUsd(): number {
    return this.options.defaultUsd;
  }

  /** Why this worker may not be given a run, or `null`. */
  obstacle(session: SessionState, worker: WorkerView): string | null {
    return this.#limitOf(rootOf(this.options.sessions, session)) > 0 && !worker.capabilities.includes(BUDGET)
      ? CANNOT_KEEP
      : null;
  }

  /** Goes ahead of a payload. A new run of a session that is no subagent has the whole budget. */
  beforeRun(session: SessionState): void {
    const root = rootOf(this.options.sessions, session);
    this.#tell(session, root, root === session ? 0 : (root.progress.runCost.usd ?? 0));
  }

  spent(spender: SessionState): void {
    const root = rootOf(this.options.sessions, spender);
    if (this.#limitOf(root) === 0) return;
    for (const session of [root, ...this.options.sessions.subagents()]) {
      if (session !== spender && rootOf(this.options.sessions, session) === root) this.#update(session);
    }
  }

  #update(session: SessionState): void {
    const { live, progress } = session;
    if (live.activeRunId === null) return;
    // The tallies of a run that was just admitted are cleared in this same turn.
    if (progress.lastEvent?.name === 'input_admitted') return;
    const root = rootOf(this.options.sessions, session);
    this.#tell(session, root, Math.max(0, (root.progress.runCost.usd ?? 0) - progress.ownRunUsd));
  }

  #tell(session: SessionState, root: SessionState, elsewhere_usd: number): void {
    const connection = this.options.links.find(session);
    if (!connection?.isWritable || !session.live.worker?.capabilities.includes(BUDGET)) return;
    const limit_usd = this.#limitOf(root);
    const signal: BudgetSignal = { operation: 'budget', limit_usd, elsewhere_usd: limit_usd > 0 ? elsewhere_usd : 0 };
    if (Bun.deepEquals(signal, this.#told.get(connection))) return;
    try {
      connection.send('signal', signal);
      this.#told.set(connection, signal);
    } catch {
      // A worker that is not reading is told at the next change.
    }
  }

  #limitOf(root: SessionState): number {
    return root.record.spec.budgetUsd ?? this.defaultUsd;
  }
}
