import { asObject } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { shortenValue } from '../wire/display.ts';
import type { Emit } from '../wire/events.ts';
import { answerPage, historyPage, type PageSource } from './pages.ts';

const MAX_QUERY_BYTES = 16 * 1024;

/** Answers the hub's read-only queries as they arrive. */
export class QueryAnswerer {
  /** How many were too large to read. */
  rejected = 0;
  readonly #source: PageSource;
  readonly #workerId: string;
  readonly #emit: Emit;

  constructor(source: PageSource, workerId: string, emit: Emit) {
    this.#source = source;
    this.#workerId = workerId;
    this.#emit = emit;
  }

  answer(operation: 'history' | 'answer', data: unknown, bytes: number): void {
    const refuse = (message: string, code?: string): void =>
      this.#emit(`${operation}_error`, { request_id: shortenValue(asObject(data).request_id ?? null), message, code });
    if (bytes > MAX_QUERY_BYTES) {
      this.rejected += 1;
      refuse(`a query may be ${MAX_QUERY_BYTES} bytes at most`, 'query_too_large');
      return;
    }
    try {
      const page = operation === 'history' ? historyPage : answerPage;
      this.#emit(operation, page(this.#source, this.#workerId, data));
    } catch (error) {
      refuse(errorMessage(error));
    }
  }
}
