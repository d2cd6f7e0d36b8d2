import type { OutputUpdate } from '../../../protocol/entries.ts';
import type { EventNamed } from '../../../protocol/events.ts';
import { LIVE_OUTPUT_LIMITS } from '../../../protocol/extensions.ts';
import { Signal } from '../../system/signal.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Links } from './links.ts';

const UPDATE_INTERVAL_MS = 50;

/** `texts` are by call id. */
type Outputs = { texts: Map<string, string>; changed: Signal };

/** The latest screen of each command that is running. It lives in memory only. */
export class CallOutputs {
  readonly #outputs = new WeakMap<SessionState, Outputs>();

  constructor(links: Links) {
    links.on('output', (session, event) => this.#take(session, event));
    links.on('disconnected', (session) => {
      const outputs = this.#outputs.get(session);
      outputs?.texts.clear();
      outputs?.changed.notify();
    });
  }

  /** A slow reader skips screens, so nothing queues for it. */
  async *watch(session: SessionState, signal: AbortSignal): AsyncGenerator<OutputUpdate> {
    const { texts, changed } = this.#of(session);
    let sent = new Map<string, string>();
    for await (const _ of changed.watch(signal)) {
      const update = [...texts].map(([callId, text]) => (sent.get(callId) === text ? { callId } : { callId, text }));
      sent = new Map(texts);
      yield update;
      await Bun.sleep(UPDATE_INTERVAL_MS);
    }
  }

  #of(session: SessionState): Outputs {
    const outputs = this.#outputs.get(session) ?? { texts: new Map(), changed: new Signal() };
    this.#outputs.set(session, outputs);
    return outputs;
  }

  #take(session: SessionState, { callId, text }: EventNamed<'call_output'>): void {
    const { texts, changed } = this.#of(session);
    if (text === '') texts.delete(callId);
    else texts.set(callId, text.slice(-LIVE_OUTPUT_LIMITS.characters));
    const [oldest = ''] = texts.keys();
    if (texts.size > LIVE_OUTPUT_LIMITS.calls) texts.delete(oldest);
    changed.notify();
  }
}
