import type { EventName } from '../../../protocol/events.ts';
import { FULL_CONTENT_EVENT_BYTES, type ModelDelta } from '../../../protocol/extensions.ts';
import { asArray, type JsonObject } from '../../../protocol/json.ts';
import { displayCopy } from './display.ts';

export type RunIds = { request_id: string; run_id: string };
export type Emit = (event: EventName, data: unknown, ids?: RunIds) => void;

/** An open event socket. `congested` says that it holds as much unsent data as it may. */
export type Channel = { send(frame: string): void; congested(): boolean };

type Unsent = { event: EventName; ids: RunIds; json: string; bytes: number; gapBefore: number };
type Sent = { sequence: number; frame: string; bytes: number };

const MAX_UNSENT_BYTES = 32 * 1024 * 1024;
const MAX_REPLAY_BYTES = 16 * 1024 * 1024;
const MAX_REPLAY_EVENTS = 4096;
const DELTA_INTERVAL_MS = 15;
const CONGESTION_POLL_MS = 20;

/** The outcome counter under which a shed event is reported. Events without one are never shed. */
const SHED_COUNTERS: Partial<Record<EventName, string>> = {
  model_response: 'omitted_display_events',
  tool_calls: 'omitted_display_events',
  tool_results: 'omitted_display_events',
  model_retry: 'omitted_display_events',
  history: 'omitted_query_events',
  history_error: 'omitted_query_events',
  answer: 'omitted_query_events',
  answer_error: 'omitted_query_events',
  input_rejected: 'omitted_feedback_events',
  error: 'omitted_feedback_events',
  persisted: 'coalesced_metadata_events',
  status: 'coalesced_metadata_events',
  options: 'coalesced_metadata_events',
  export_error: 'coalesced_metadata_events',
};

const isMetadata = ({ event }: Unsent): boolean => SHED_COUNTERS[event] === 'coalesced_metadata_events';

/**
 * Events on their way to the hub. One gets its sequence number and its final form when it is first sent, since both
 * depend on what the hub asked for. Sent events stay in a bounded buffer for replay.
 */
export class Outbox {
  /** The latest admitted run, which events name even after it ended. */
  ids: RunIds = { request_id: '', run_id: '' };
  readonly #identity: { session_id: string; worker_id: string };
  readonly #capacity: number;
  #channel: Channel | null = null;
  #extensions: unknown[] = [];
  #sequence = 0;
  #unsent: Unsent[] = [];
  #unsentBytes = 0;
  #sent: Sent[] = [];
  #sentBytes = 0;
  #shed: Record<string, number> = {};
  #drained: (() => void)[] = [];
  #retry: Timer | undefined;
  /** The response being generated. `whole` restarts a hub that missed part of it. */
  #stream = { whole: { text: '', reasoning: '' }, fresh: { text: '', reasoning: '' }, restart: false };
  #streamTimer: Timer | undefined;

  constructor(identity: { session_id: string; worker_id: string }, capacity: number) {
    this.#identity = identity;
    this.#capacity = capacity;
  }

  /** Whether the last hub that greeted this worker asked for replay. */
  get replays(): boolean {
    return this.#extensions.includes('event-replay');
  }

  get backlog(): { count: number; bytes: number } {
    return { count: this.#unsent.length, bytes: this.#unsentBytes };
  }

  readonly emit: Emit = (event, data, ids = this.ids) => {
    this.#sendDelta();
    if (event === 'model_response' || event === 'run_finished') this.#clearStream();
    const json = JSON.stringify(data);
    const item = { event, ids, json, bytes: Buffer.byteLength(json), gapBefore: 0 };
    const superseded =
      isMetadata(item) && !this.replays
        ? this.#unsent.findIndex((old) => old.event === event && old.ids.run_id === ids.run_id)
        : -1;
    this.#unsent.push(item);
    this.#unsentBytes += item.bytes;
    if (superseded >= 0) this.#drop(superseded);
    this.#flush();
    this.#makeRoom();
  };

  readonly stream = ({ text = '', reasoning = '', reset }: ModelDelta): void => {
    if (reset) {
      const { whole } = this.#stream;
      const shown = whole.text !== '' || whole.reasoning !== '';
      this.#clearStream();
      this.#stream.restart = shown;
    }
    for (const buffer of [this.#stream.whole, this.#stream.fresh]) {
      buffer.text += text;
      buffer.reasoning += reasoning;
    }
    this.#streamTimer ??= setTimeout(() => this.#sendDelta(), DELTA_INTERVAL_MS);
  };

  /** Starts sending. `greeting` is the hub's first `status` signal, or empty when it sent none in time. */
  open(channel: Channel, greeting: JsonObject): void {
    const late = this.#channel === channel;
    this.#channel = channel;
    this.#extensions = asArray(greeting.extensions);
    if (this.replays && !late) {
      const stored = greeting.worker_id === this.#identity.worker_id ? Number(greeting.sequence) : 0;
      for (const { sequence, frame } of this.#sent) if (sequence > stored) channel.send(frame);
    }
    this.#flush();
    const { text, reasoning } = this.#stream.whole;
    if (text === '' && reasoning === '') return;
    this.#stream.restart = true;
    this.stream({});
  }

  close(): void {
    this.#channel = null;
  }

  /** Resolves once nothing waits to be sent. */
  drained(): Promise<void> {
    return this.#unsent.length === 0 ? Promise.resolve() : new Promise((resolve) => this.#drained.push(resolve));
  }

  /** How many events of each kind were shed since the last call. */
  takeShedCounts(): Record<string, number> {
    const counts = this.#shed;
    this.#shed = {};
    return counts;
  }

  #frame(event: EventName, ids: RunIds, json: string, sequence?: number): string {
    const envelope = JSON.stringify({ type: 'event', event, ...this.#identity, ...ids, sequence });
    return `${envelope.slice(0, -1)},"data":${json}}`;
  }

  #flush(): void {
    clearTimeout(this.#retry);
    while (this.#channel) {
      if (this.#unsent.length > 0 && this.#channel.congested()) {
        this.#retry = setTimeout(() => this.#flush(), CONGESTION_POLL_MS);
        return;
      }
      const item = this.#unsent.shift();
      if (!item) break;
      this.#unsentBytes -= item.bytes;
      this.#sequence += 1 + item.gapBefore;
      const whole = this.#extensions.includes('full-content') && item.bytes <= FULL_CONTENT_EVENT_BYTES;
      const json = whole ? item.json : JSON.stringify(displayCopy(item.event, JSON.parse(item.json)));
      const frame = this.#frame(item.event, item.ids, json, this.#sequence);
      this.#channel.send(frame);
      this.#remember({ sequence: this.#sequence, frame, bytes: whole ? item.bytes : json.length });
    }
    if (this.#unsent.length === 0) for (const resolve of this.#drained.splice(0)) resolve();
  }

  #remember(sent: Sent): void {
    this.#sent.push(sent);
    this.#sentBytes += sent.bytes;
    while (this.#sent.length > MAX_REPLAY_EVENTS || this.#sentBytes > MAX_REPLAY_BYTES) {
      this.#sentBytes -= this.#sent.shift()?.bytes ?? 0;
    }
  }

  /** Sheds bookkeeping before content and old before new, so that the final answer is the last to go. */
  #makeRoom(): void {
    while (this.#unsent.length > this.#capacity || this.#unsentBytes > MAX_UNSENT_BYTES) {
      const older = this.#unsent.slice(0, -1);
      let index = older.findIndex(isMetadata);
      if (index < 0) index = older.findIndex(({ event }) => SHED_COUNTERS[event]);
      if (index < 0) return;
      this.#drop(index);
    }
  }

  /** Never the newest event, so there is always a next one to carry the gap. */
  #drop(index: number): void {
    const [item] = this.#unsent.splice(index, 1);
    const next = this.#unsent[index];
    if (!item || !next) return;
    const counter = SHED_COUNTERS[item.event] ?? '';
    this.#shed[counter] = (this.#shed[counter] ?? 0) + 1;
    this.#unsentBytes -= item.bytes;
    next.gapBefore += item.gapBefore + (this.replays ? 1 : 0);
  }

  #clearStream(): void {
    this.#stream = { whole: { text: '', reasoning: '' }, fresh: { text: '', reasoning: '' }, restart: false };
  }

  #sendDelta(): void {
    if (!this.#streamTimer) return;
    clearTimeout(this.#streamTimer);
    this.#streamTimer = undefined;
    const { whole, fresh, restart } = this.#stream;
    this.#stream.fresh = { text: '', reasoning: '' };
    const { text, reasoning } = restart ? whole : fresh;
    if (!restart && text === '' && reasoning === '') return;
    const wanted = this.#extensions.includes('model-stream') && this.#unsent.length === 0;
    const channel = wanted && !this.#channel?.congested() ? this.#channel : null;
    this.#stream.restart = channel === null;
    const delta: ModelDelta = {
      ...(text && { text }),
      ...(reasoning && { reasoning }),
      ...(restart && { reset: true }),
    };
    channel?.send(this.#frame('model_delta', this.ids, JSON.stringify(delta)));
  }
}
