import { Signal } from '../../system/signal.ts';

/** Landings in one repository take turns, in the order in which they came. A session has at most one place. */
export class RepositoryQueue {
  readonly #places: { repository: string }[] = [];
  readonly #moved = new Signal();

  /** Resolves at the head of the queue, and rejects if `signal` comes first. Dispose of it to leave. */
  async enter(repository: string, signal: AbortSignal): Promise<Disposable> {
    const place = { repository };
    this.#places.push(place);
    const leave = (): void => {
      this.#places.splice(this.#places.indexOf(place), 1);
      this.#moved.notify();
    };
    const isFirst = (): boolean => this.#places.find((each) => each.repository === repository) === place;
    if (await this.#moved.until(isFirst, { signal })) return { [Symbol.dispose]: leave };
    leave();
    throw signal.reason;
  }
}
