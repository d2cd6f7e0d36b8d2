import type { Approval, Decision } from '../../protocol/approvals.ts';
import type { CallAccess } from '../../protocol/confinement.ts';
import type { UserAnswer } from '../../protocol/questions.ts';
import { errorCode, type HubClient } from './core.ts';

/** `undefined` leaves the approval open for someone else, such as a person at the panel. */
export type ApprovalAnswer =
  Decision | { decision: Decision; reason?: string; access?: CallAccess; answers?: Partial<UserAnswer>[] } | undefined;

/** `signal` fires when the approval no longer needs an answer. */
export type ApprovalHandler = (
  approval: Approval,
  context: { signal: AbortSignal },
) => ApprovalAnswer | Promise<ApprovalAnswer>;

type ApproverOptions = {
  client: HubClient;
  handler: ApprovalHandler;
  isOurs(approval: Approval): boolean;
  onError(error: unknown): void;
};

/** Puts open approvals to a handler, oldest first, one at a time and once each. */
export class Approver {
  readonly #options: ApproverOptions;
  readonly #asked = new Set<string>();
  #open: Approval[] = [];
  #current: { id: string; closed: AbortController } | undefined;

  constructor(options: ApproverOptions) {
    this.#options = options;
  }

  /** Takes the hub's open approvals. Call it without them when `isOurs` may have changed its mind. */
  update(open: Approval[] = this.#open): void {
    this.#open = open;
    // One that is gone may come back under its id, after a restart of the hub.
    const openIds = new Set(open.map(({ id }) => id));
    for (const id of this.#asked) if (!openIds.has(id)) this.#asked.delete(id);
    if (open.some(({ id }) => id === this.#current?.id)) return;
    this.#current?.closed.abort();
    this.#current = undefined;

    const next = open.find(
      (each) => each.state === 'pending' && !this.#asked.has(each.id) && this.#options.isOurs(each),
    );
    if (!next) return;
    const current = { id: next.id, closed: new AbortController() };
    this.#current = current;
    this.#asked.add(next.id);
    const { signal } = current.closed;
    void this.#answer(next, signal)
      .catch((error: unknown) => signal.aborted || this.#options.onError(error))
      .then(() => {
        if (this.#current === current) this.#current = undefined;
        this.update();
      });
  }

  async #answer(approval: Approval, signal: AbortSignal): Promise<void> {
    let answer: ApprovalAnswer;
    try {
      answer = await this.#options.handler(approval, { signal });
    } catch (error) {
      if (!signal.aborted) this.#options.onError(error);
      answer = { decision: 'denied', reason: 'the approval handler failed' };
    }
    if (answer === undefined) return;
    const verdict = typeof answer === 'object' ? answer : { decision: answer };
    while (!signal.aborted) {
      try {
        await this.#options.client.approval.decide.mutate({ ...verdict, id: approval.id });
        return;
      } catch (error) {
        const code = errorCode(error);
        // Someone else was first, or the worker withdrew the call.
        if (code === 'CONFLICT' || code === 'NOT_FOUND') return;
        // Without a code the link dropped, and the next attempt waits until it is back.
        if (code) throw error;
      }
    }
  }
}
