import type { StreamUpdate } from '../../../protocol/entries.ts';
import type { EventNamed, WorkerEvent } from '../../../protocol/events.ts';
import { Signal } from '../../system/signal.ts';
import type { Log } from '../sessions/log.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Links } from './links.ts';

/** Characters of partial text and reasoning kept per session. The rest appears with the whole response. */
const MAX_PARTIAL = 2 * 1024 * 1024;
const UPDATE_INTERVAL_MS = 16;
const ENDS_PARTIAL = new Set<WorkerEvent['name']>(['model_response', 'model_retry', 'run_finished']);

type PartialResponse = { runId: string; after: number; text: string; reasoning: string };
type Stream = { partial: PartialResponse | null; changed: Signal };

/** The response that each worker is generating. It lives in memory only. */
export class Streams {
  readonly #streams = new WeakMap<SessionState, Stream>();

  constructor(
    links: Links,
    private readonly log: Log,
  ) {
    links.on('delta', (session, event) => this.#extend(session, event));
    links.on('event', (session, event) => ENDS_PARTIAL.has(event.name) && this.#clear(session));
    links.on('disconnected', (session) => this.#clear(session));
  }

  textOf(session: SessionState): string {
    return this.#streams.get(session)?.partial?.text ?? '';
  }

  /** A reader is sent only what it lacks, so nothing queues for a slow one. */
  async *watch(session: SessionState, signal: AbortSignal): AsyncGenerator<StreamUpdate> {
    const stream = this.#of(session);
    let sent: { partial: PartialResponse | null; text: number; reasoning: number } | undefined;
    for await (const _ of stream.changed.watch(signal)) {
      const { partial } = stream;
      const previous = sent;
      sent = { partial, text: partial?.text.length ?? 0, reasoning: partial?.reasoning.length ?? 0 };
      if (!partial) yield { type: 'clear' };
      else if (previous?.partial !== partial) yield { type: 'replace', ...partial };
      else {
        const text = partial.text.slice(previous.text);
        yield { type: 'append', text, reasoning: partial.reasoning.slice(previous.reasoning) };
      }
      await Bun.sleep(UPDATE_INTERVAL_MS);
    }
  }

  #of(session: SessionState): Stream {
    const stream = this.#streams.get(session) ?? { partial: null, changed: new Signal() };
    this.#streams.set(session, stream);
    return stream;
  }

  #extend(session: SessionState, delta: EventNamed<'model_delta'>): void {
    const stream = this.#of(session);
    if (delta.reset || stream.partial?.runId !== delta.runId) {
      stream.partial = { runId: delta.runId, after: this.log.cursor, text: '', reasoning: '' };
    }
    const { partial } = stream;
    const room = (): number => Math.max(0, MAX_PARTIAL - partial.text.length - partial.reasoning.length);
    partial.text += delta.text.slice(0, room());
    partial.reasoning += delta.reasoning.slice(0, room());
    stream.changed.notify();
  }

  #clear(session: SessionState): void {
    const stream = this.#streams.get(session);
    if (!stream?.partial) return;
    stream.partial = null;
    stream.changed.notify();
  }
}
