import { type CallOutput, FULL_CONTENT_EVENT_BYTES, type ModelDelta } from '../../../protocol/extensions.ts';
import type { Commit, EventBacklog } from './backlog.ts';
import { displayCopy } from './display.ts';
import type { Emit, Emitted, RunIds } from './events.ts';
import { LiveOutput } from './live-output.ts';
import type { HeardGreeting } from './signals.ts';

/** An open event socket. `congested` says that it holds as much unsent data as it may. */
export type Channel = { send(frame: string): void; congested(): boolean };

const DELTA_INTERVAL_MS = 15;
const CONGESTION_POLL_MS = 20;
/** A long replay pauses after this much, so that a cancel is still heard. */
const BURST_CHARS = 1024 * 1024;

/** Events on their way to the hub. One gets its final form when it is sent, since that depends on the hub. */
export class Outbox {
  /** The latest admitted run, which events name even after it ended. */
  ids: RunIds = { request_id: '', run_id: '' };
  /** The greeting on the latest socket. */
  greeting: HeardGreeting | null = null;
  readonly #identity: { session_id: string; worker_id: string };
  readonly #backlog: EventBacklog;
  readonly #output: LiveOutput;
  #channel: Channel | null = null;
  #commit: Commit | null = null;
  readonly #drained: (() => void)[] = [];
  #retry: Timer | undefined;
  /** The response being generated. `whole` restarts a hub that missed part of it. */
  #stream = { whole: { text: '', reasoning: '' }, fresh: { text: '', reasoning: '' }, restart: false };
  #streamTimer: Timer | undefined;

  constructor(
    identity: { session_id: string; worker_id: string },
    backlog: EventBacklog,
    redact: (text: string) => string,
  ) {
    this.#identity = identity;
    this.#backlog = backlog;
    this.#output = new LiveOutput({ redact, send: (output) => this.#sendOutput(output) });
  }

  get expectsGreeting(): boolean {
    return this.#backlog.expectsGreeting;
  }

  readonly emit: Emit = (event, data, ids = this.ids) => {
    this.#sendDelta();
    if (event === 'model_response' || event === 'run_finished') this.#clearStream();
    this.#output.observe(event, data);
    this.together(() => this.#commit?.events.push({ event, ids, json: JSON.stringify(data) }));
  };

  /** Has a change to the conversation written with the events around it. */
  record(change: unknown): void {
    this.together(() => this.#commit?.changes.push(JSON.stringify(change)));
  }

  /** Makes one commit of all that `act` emits and records. `beforeSending` runs once that has been added. */
  together(act: () => unknown, beforeSending?: () => void): void {
    if (this.#commit) {
      act();
      return;
    }
    const commit: Commit = { changes: [], events: [] };
    this.#commit = commit;
    try {
      act();
    } finally {
      this.#commit = null;
    }
    this.#backlog.add(commit);
    beforeSending?.();
    this.flush();
  }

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

  readonly showOutput: LiveOutput['show'] = (callId, text, how) => this.#output.show(callId, text, how);

  /** Starts sending. `greeting` is the hub's first `status` signal, or `null` when it sent none in time. */
  open(channel: Channel, greeting: HeardGreeting | null): void {
    this.#channel = channel;
    this.greeting = greeting;
    this.#backlog.rewind(greeting);
    this.flush();
    this.#output.resend();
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
    return this.#backlog.hasNext() ? new Promise((resolve) => this.#drained.push(resolve)) : Promise.resolve();
  }

  /** Sends as much as the socket takes now, and comes back for the rest. */
  flush(): void {
    clearTimeout(this.#retry);
    let burst = 0;
    while (this.#channel && this.#backlog.hasNext()) {
      const congested = this.#channel.congested();
      if (congested || burst >= BURST_CHARS) {
        this.#retry = setTimeout(() => this.flush(), congested ? CONGESTION_POLL_MS : 0);
        return;
      }
      const item = this.#backlog.take();
      if (!item) break;
      const frame = this.#frame({ ...item, json: this.#shown(item) }, item.worker_id, item.sequence);
      burst += frame.length;
      this.#channel.send(frame);
    }
    if (this.#channel) for (const resolve of this.#drained.splice(0)) resolve();
  }

  #wants(extension: string): boolean {
    return this.greeting?.extensions.includes(extension) ?? false;
  }

  #shown({ event, json }: Emitted): string {
    const whole = this.#wants('full-content') && Buffer.byteLength(json) <= FULL_CONTENT_EVENT_BYTES;
    return whole ? json : JSON.stringify(displayCopy(event, JSON.parse(json)));
  }

  #frame({ event, ids, json }: Emitted, worker_id: string, sequence?: number): string {
    const { session_id } = this.#identity;
    const envelope = JSON.stringify({ type: 'event', event, worker_id, session_id, ...ids, sequence });
    return `${envelope.slice(0, -1)},"data":${json}}`;
  }

  #clearStream(): void {
    this.#stream = { whole: { text: '', reasoning: '' }, fresh: { text: '', reasoning: '' }, restart: false };
  }

  /** The socket, if a frame without a number would overtake nothing on it. */
  #clearChannel(): Channel | null {
    const overtakes = this.#backlog.held.count > 0 || this.#backlog.hasNext();
    return overtakes || this.#channel?.congested() ? null : this.#channel;
  }

  /** A hub that connects later is sent everything again, so only a busy socket is worth another try. */
  #sendOutput(output: () => CallOutput): boolean {
    if (!this.#channel || !this.#wants('call-output')) return true;
    const channel = this.#clearChannel();
    if (!channel) return false;
    const emitted = { event: 'call_output', ids: this.ids, json: JSON.stringify(output()) };
    channel.send(this.#frame(emitted, this.#identity.worker_id));
    return true;
  }

  #sendDelta(): void {
    if (!this.#streamTimer) return;
    clearTimeout(this.#streamTimer);
    this.#streamTimer = undefined;
    const { whole, fresh, restart } = this.#stream;
    this.#stream.fresh = { text: '', reasoning: '' };
    const { text, reasoning } = restart ? whole : fresh;
    if (!restart && text === '' && reasoning === '') return;
    const channel = this.#wants('model-stream') ? this.#clearChannel() : null;
    this.#stream.restart = channel === null;
    const delta: ModelDelta = {
      ...(text && { text }),
      ...(reasoning && { reasoning }),
      ...(restart && { reset: true }),
    };
    const emitted = { event: 'model_delta', ids: this.ids, json: JSON.stringify(delta) };
    channel?.send(this.#frame(emitted, this.#identity.worker_id));
  }
}
