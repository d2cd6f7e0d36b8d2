import type { BudgetSignal } from '../../../protocol/extensions.ts';
import { formatDollars } from '../../../protocol/model-use.ts';
import { ModelError } from '../../model-api/core/failure.ts';

/** What the run under way has spent on all of its models, against the budget that the hub last gave. */
export class Spending {
  #budget = { limit_usd: 0, elsewhere_usd: 0 };
  #usd = 0;
  /** Why the run's cost cannot be counted, if it cannot. */
  #uncounted: string | null = null;

  setBudget(budget: BudgetSignal): void {
    this.#budget = budget;
  }

  beginRun(): void {
    this.#usd = 0;
    this.#uncounted = null;
  }

  add(usd: number): void {
    this.#usd += usd;
  }

  addUncounted(why: string): void {
    this.#uncounted = why;
  }

  /** Throws once no further request may be made. */
  check(): void {
    const { limit_usd, elsewhere_usd } = this.#budget;
    if (limit_usd === 0) return;
    const stop = (message: string): ModelError => new ModelError('final', message, { fix: 'budget' });
    const budget = `budget of ${formatDollars(limit_usd)}`;
    const spent = this.#usd + elsewhere_usd;
    if (spent >= limit_usd) {
      throw stop(
        `The run has cost ${formatDollars(spent)}, which uses up its ${budget}. Another message may spend as much again.`,
      );
    }
    if (this.#uncounted) throw stop(`The run's ${budget} cannot be kept: ${this.#uncounted}, or set the budget to 0.`);
  }
}
