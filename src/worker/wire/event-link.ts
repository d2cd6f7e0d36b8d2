import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { isObject, isTooDeep, parseJson } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { WorkerSettings } from '../settings/load.ts';
import { check } from './inputs.ts';
import type { Channel, Outbox } from './outbox.ts';
import { type HubSignal, hubSignalSchema } from './signals.ts';
import { dial, watchLiveness } from './socket.ts';

export type Inbox = {
  payload(data: unknown, frameBytes: number): void;
  signal(signal: HubSignal, frameBytes: number): void;
  /** The hub broke the protocol. The link does not dial again. */
  fatal(message: string): void;
};

const GREETING_WAIT_MS = 1000;
/** Sending ahead of a greeting that asks for replay would show as a gap. */
const REPLAY_GREETING_WAIT_MS = 5000;
const STABLE_CONNECTION_MS = 30_000;
const FLUSH_MS = 500;

/** The long-lived socket to the hub. It dials until it is closed. */
export class EventLink {
  readonly #settings: WorkerSettings['client'];
  readonly #outbox: Outbox;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #socket: WebSocket | null = null;
  #closed = false;

  constructor(settings: WorkerSettings['client'], outbox: Outbox) {
    this.#settings = settings;
    this.#outbox = outbox;
  }

  get connected(): boolean {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  get idleSeconds(): number {
    return this.#settings.transport.idle_timeout_seconds;
  }

  get transportBytes(): number {
    return this.#socket?.bufferedAmount ?? 0;
  }

  /** Rejects when `signal` aborts first. */
  async whenConnected(signal: AbortSignal): Promise<void> {
    if (!this.connected) await once(this.#changes, 'open', { signal });
  }

  async run(inbox: Inbox): Promise<void> {
    const { initial_backoff_ms, max_backoff_ms } = this.#settings.transport;
    let backoff = initial_backoff_ms;
    let reported = false;
    while (!this.#closed) {
      const openedAt = await this.#serve(inbox);
      if (this.#closed) return;
      if (openedAt !== null || !reported) {
        const { origin } = new URL(this.#settings.endpoint);
        console.error(`Worker: ${openedAt === null ? 'cannot reach' : 'lost'} the hub at ${origin}; dialling again`);
        reported = true;
      }
      if (openedAt !== null && Date.now() - openedAt >= STABLE_CONNECTION_MS) backoff = initial_backoff_ms;
      await delay(backoff);
      backoff = Math.min(backoff * 2, max_backoff_ms);
    }
  }

  /** Gives waiting events a moment to leave. */
  async close(): Promise<void> {
    this.#closed = true;
    const socket = this.#socket;
    if (!socket || !this.connected) return;
    const flushed = async (): Promise<void> => {
      await this.#outbox.drained();
      const closed = once(this.#changes, 'close');
      socket.close(1000);
      await closed;
    };
    await Promise.race([flushed(), delay(FLUSH_MS)]);
  }

  #readSignal(data: unknown): HubSignal | null {
    try {
      return check(hubSignalSchema, data);
    } catch (error) {
      this.#outbox.emit('error', { message: `the signal was ignored: ${errorMessage(error)}` });
      return null;
    }
  }

  /** Resolves when the socket has closed, with the time at which it opened. */
  async #serve(inbox: Inbox): Promise<number | null> {
    const { write_byte_capacity, idle_timeout_seconds } = this.#settings.transport;
    const socket = dial(this.#settings.endpoint);
    this.#socket = socket;
    const channel: Channel = {
      send: (frame) => socket.send(frame),
      congested: () => socket.readyState !== WebSocket.OPEN || socket.bufferedAmount >= write_byte_capacity,
    };
    let openedAt: number | null = null;
    let greeted = false;
    let hold: Timer | undefined;

    socket.addEventListener('open', () => {
      openedAt = Date.now();
      const wait = this.#outbox.expectsGreeting ? REPLAY_GREETING_WAIT_MS : GREETING_WAIT_MS;
      hold = setTimeout(() => this.#outbox.open(channel, null), wait);
      watchLiveness(socket, idle_timeout_seconds);
      this.#changes.emit('open');
    });
    socket.addEventListener('message', ({ data: frame }) => {
      const envelope = typeof frame === 'string' ? parseJson(frame) : undefined;
      const valid = isObject(envelope) && 'data' in envelope && !isTooDeep(envelope);
      if (valid && envelope.type === 'payload') inbox.payload(envelope.data, Buffer.byteLength(frame));
      else if (valid && envelope.type === 'signal') {
        const signal = this.#readSignal(envelope.data);
        if (!greeted && signal?.operation === 'status') {
          greeted = true;
          clearTimeout(hold);
          this.#outbox.open(channel, signal);
        }
        if (signal) inbox.signal(signal, Buffer.byteLength(frame));
      } else inbox.fatal('the hub sent a message that is neither a payload nor a signal');
    });

    await new Promise((resolve) => socket.addEventListener('close', resolve));
    clearTimeout(hold);
    this.#outbox.close();
    this.#changes.emit('close');
    return openedAt;
  }
}
