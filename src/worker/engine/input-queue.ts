const MAX_QUEUED_BYTES = 256 * 1024 * 1024;

/** Inputs that wait their turn, bounded in number and size. */
export class InputQueue<Input> {
  readonly #capacity: number;
  readonly #items: { input: Input; bytes: number }[] = [];

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get isEmpty(): boolean {
    return this.#items.length === 0;
  }

  has(matches: (input: Input) => boolean): boolean {
    return this.#items.some(({ input }) => matches(input));
  }

  /** Returns false when there is no room. */
  add(input: Input, bytes: number): boolean {
    const total = this.#items.reduce((sum, item) => sum + item.bytes, bytes);
    if (this.#items.length >= this.#capacity || total > MAX_QUEUED_BYTES) return false;
    this.#items.push({ input, bytes });
    return true;
  }

  remove(matches: (input: Input) => boolean): void {
    const index = this.#items.findIndex(({ input }) => matches(input));
    if (index >= 0) this.#items.splice(index, 1);
  }

  take(): Input | undefined {
    return this.#items.shift()?.input;
  }
}
