import type { Entry } from '../../../protocol/entries.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { printLines } from '../common/output.ts';

/** Reads a session's log from the entry after `cursor`, and prints the lines that `linesOf` makes of each. */
export class LogPrinter {
  /** Set if output was lost, as on a full disk. */
  failure: unknown;
  readonly #subscription: { unsubscribe(): void };

  constructor(
    private readonly client: HubClient,
    private readonly id: string,
    private cursor: number,
    private readonly linesOf: (entry: Entry) => string[],
  ) {
    const onData = ({ data }: { data: { entries: Entry[] } }): void => this.#print(data.entries);
    this.#subscription = client.session.onEvents.subscribe({ id, lastEventId: cursor }, { onData });
  }

  /** Prints what is left. */
  async finish(): Promise<void> {
    this.#subscription.unsubscribe();
    for (let hasNewer = true; hasNewer; ) {
      const page = await this.client.session.events.query({ id: this.id, after: this.cursor });
      this.#print(page.entries);
      hasNewer = page.hasNewer;
    }
  }

  /** Does not wait, so that a stalled reader cannot hold off a timeout. */
  #print(entries: Entry[]): void {
    const fresh = entries.filter(({ cursor }) => cursor > this.cursor);
    this.cursor = fresh.at(-1)?.cursor ?? this.cursor;
    printLines(fresh.flatMap(this.linesOf)).catch((error: unknown) => {
      this.failure ??= error;
    });
  }
}
