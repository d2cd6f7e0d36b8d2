import type { Run } from '../engine/engine.ts';

/** Keeps the hub's plan up to date, one request at a time. A plan that cannot be delivered never fails a run. */
export class PlanSender {
  readonly #run: Run;
  #unsent: string | undefined;
  #sending: Promise<void> = Promise.resolve();

  constructor(run: Run) {
    this.#run = run;
  }

  replace(markdown: string): void {
    this.#unsent = markdown;
    void this.flush();
  }

  /** Also tries again with a plan that the hub missed while it was away. */
  flush(): Promise<void> {
    this.#sending = this.#sending.then(async () => {
      const markdown = this.#unsent;
      if (markdown === undefined) return;
      this.#unsent = undefined;
      await this.#run.callHub('plan/replace', { operation: 'replace', markdown }).catch(() => {
        this.#unsent ??= markdown;
      });
    });
    return this.#sending;
  }
}
