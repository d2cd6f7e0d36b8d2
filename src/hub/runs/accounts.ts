import type { WorkerEvent } from '../../../protocol/events.ts';
import type { Spend } from '../../../protocol/model-use.ts';
import { isNothingToCompact } from '../../../protocol/short-conversation.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Links } from '../link/links.ts';
import { ancestorsOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { Progress, SessionState } from '../sessions/session.ts';
import { addTallies, NO_TALLY, spendOf, type Tally } from '../sessions/tally.ts';
import type { Meta } from '../store/meta.ts';
import type { Writer } from '../store/writer.ts';
import type { Budgets } from './budgets.ts';
import type { Requests } from './requests.ts';

export type AccountsOptions = {
  sessions: Sessions;
  requests: Requests;
  links: Links;
  budgets: Budgets;
  writer: Writer;
  meta: Meta;
};

const MAX_MESSAGE_BYTES = 2048;

/** What an event adds to the cost of its run, of which `run` is the tally so far. */
function chargeOf(event: WorkerEvent, run: Tally): Tally | null {
  if (event.name === 'model_response' || event.name === 'model_cost') {
    const usd = event.cost?.usd ?? null;
    return { usd, unpriced: usd === null ? 1 : 0 };
  }
  // An agent's own figure stands for all of the run's responses.
  return event.name === 'run_finished' && event.usd !== null ? { usd: event.usd, unpriced: -run.unpriced } : null;
}

/** What an event changes of the session's run, context and last failure. */
function standingAfter({ record, progress }: SessionState, event: WorkerEvent): Partial<Progress> | null {
  // Another agent counts tokens over many requests, so only what it says of its context is known.
  const countsEachRequest = !record.spec.acp;
  switch (event.name) {
    case 'input_admitted':
      return { runCost: NO_TALLY, ownRunUsd: 0, lastFailure: null };
    case 'model_response': {
      const { cost, contextWindow: size } = event;
      return cost && countsEachRequest ? { context: { used: cost.prompt + cost.generated, size } } : null;
    }
    case 'compact_finished':
      return { context: null };
    case 'run_finished': {
      const { cause = null, keyName = null } = event.failure ?? {};
      const message = clipBytes(event.error, MAX_MESSAGE_BYTES);
      const lastFailure = event.status === 'failed' && !isNothingToCompact(event) ? { cause, keyName, message } : null;
      return { lastFailure, context: event.context ?? (countsEachRequest ? progress.context : null) };
    }
    default:
      return null;
  }
}

/** Keeps what each run, each session and the hub have cost, and how each session's model stands. */
export class Accounts {
  /** Stored apart from the sessions, so that deleting one does not lower it. */
  #total: Tally;

  constructor(private readonly options: AccountsOptions) {
    const { links, meta, sessions } = options;
    const unpriced = meta.getNumber('cost.unpriced');
    const roots = new Set(sessions.all()).difference(new Set(sessions.subagents()));
    this.#total =
      unpriced === undefined
        ? [...roots].map(({ progress }) => progress.cost).reduce(addTallies, NO_TALLY)
        : { usd: meta.getNumber('cost.usd') ?? null, unpriced };
    links.on('event', (session, event) => this.#observe(session, event));
  }

  /** With the budget of a run whose spec gives none. */
  get total(): Spend & { budgetUsd: number } {
    return { ...spendOf(this.#total), budgetUsd: this.options.budgets.defaultUsd };
  }

  #observe(session: SessionState, event: WorkerEvent): void {
    const { sessions } = this.options;
    const charge = chargeOf(event, session.progress.runCost);
    if (charge) this.#charge(session, charge);
    const change = standingAfter(session, event);
    if (change) sessions.setProgress(session, change);
  }

  /** What a subagent spends also counts for those that it works for, and for the latest run of each. */
  #charge(session: SessionState, charge: Tally): void {
    const { sessions, requests, budgets, writer, meta } = this.options;
    sessions.setProgress(session, { ownRunUsd: session.progress.ownRunUsd + (charge.usd ?? 0) });
    for (const payer of [...ancestorsOf(sessions, session), session]) {
      const { cost, lastRunId } = payer.progress;
      const runCost = addTallies(payer.progress.runCost, charge);
      sessions.setProgress(payer, { cost: addTallies(cost, charge), runCost });
      for (const request of payer.requests) {
        if (lastRunId !== null && request.runId === lastRunId)
          requests.update(payer, request, { cost: spendOf(runCost) });
      }
    }
    this.#total = addTallies(this.#total, charge);
    writer.queueOnce(this, () => {
      if (this.#total.usd !== null) meta.setNumber('cost.usd', this.#total.usd);
      meta.setNumber('cost.unpriced', this.#total.unpriced);
    });
    budgets.spent(session);
  }
}
