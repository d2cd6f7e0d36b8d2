/** Wakes whoever is waiting for some state to change. Nothing is queued: a waiter reads the state itself. */
export class Signal {
  /** Most signals never have one. */
  #listeners: Set<() => void> | undefined;

  notify(): void {
    if (!this.#listeners?.size) return;
    for (const listener of [...this.#listeners]) listener();
  }

  /** Returns the function that stops listening. */
  listen(listener: () => void): () => void {
    this.#listeners ??= new Set();
    this.#listeners.add(listener);
    return () => this.#listeners?.delete(listener);
  }

  /** Resolves `true` as soon as the condition holds, or `false` on timeout or abort. */
  until(condition: () => boolean, limit: { timeoutMs?: number; signal?: AbortSignal }): Promise<boolean> {
    if (limit.signal?.aborted) return Promise.resolve(false);
    if (condition()) return Promise.resolve(true);
    return new Promise((resolve) => {
      const finish = (met: boolean): void => {
        unlisten();
        clearTimeout(timer);
        limit.signal?.removeEventListener('abort', giveUp);
        resolve(met);
      };
      const giveUp = (): void => finish(false);
      const unlisten = this.listen(() => condition() && finish(true));
      const timer = limit.timeoutMs === undefined ? undefined : setTimeout(giveUp, limit.timeoutMs);
      limit.signal?.addEventListener('abort', giveUp);
    });
  }

  /** Yields at once, then after each change. Changes made while the consumer is busy count as one. */
  async *watch(signal: AbortSignal): AsyncGenerator<void> {
    let changed = true;
    const unlisten = this.listen(() => {
      changed = true;
    });
    try {
      while (await this.until(() => changed, { signal })) {
        changed = false;
        yield;
      }
    } finally {
      unlisten();
    }
  }
}
