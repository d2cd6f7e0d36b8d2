import type { Commit, EventBacklog } from './backlog.ts';
import type { Emitted, EmittedName, Numbered } from './events.ts';
import { asksForReplay, type HeardGreeting } from './signals.ts';

type Unsent = Emitted & { bytes: number; gapBefore: number };

const MAX_UNSENT_BYTES = 32 * 1024 * 1024;
const MAX_REPLAY_BYTES = 16 * 1024 * 1024;
const MAX_REPLAY_EVENTS = 4096;

/** The outcome counter under which a shed event is reported. Events without one are never shed. */
const SHED_COUNTERS: Record<string, string | undefined> = {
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
} satisfies Partial<Record<EmittedName, string>>;

const isMetadata = ({ event }: Emitted): boolean => SHED_COUNTERS[event] === 'coalesced_metadata_events';

/**
 * The backlog of a worker without persistence, which sheds events when it is full. An event is numbered when it is
 * first sent, since only a hub that asked for replay is shown a gap.
 */
export class MemoryBacklog implements EventBacklog {
  readonly #workerId: string;
  readonly #capacity: number;
  #replays = false;
  #sequence = 0;
  readonly #unsent: Unsent[] = [];
  #unsentBytes = 0;
  readonly #sent: (Numbered & { bytes: number })[] = [];
  #sentBytes = 0;
  #toRepeat: Numbered[] = [];
  #shed: Record<string, number> = {};

  constructor(workerId: string, capacity: number) {
    this.#workerId = workerId;
    this.#capacity = capacity;
  }

  get expectsGreeting(): boolean {
    return this.#replays;
  }

  get held(): { count: number; bytes: number } {
    return { count: this.#unsent.length, bytes: this.#unsentBytes };
  }

  add({ events }: Commit): void {
    for (const each of events) this.#enqueue(each);
    this.#makeRoom(events.length);
  }

  rewind(greeting: HeardGreeting | null): void {
    this.#replays = asksForReplay(greeting);
    const stored = greeting?.worker_id === this.#workerId ? greeting.sequence : 0;
    this.#toRepeat = this.#replays ? this.#sent.filter(({ sequence }) => sequence > stored) : [];
  }

  hasNext(): boolean {
    return this.#toRepeat.length + this.#unsent.length > 0;
  }

  take(): Numbered | undefined {
    if (this.#toRepeat.length > 0) return this.#toRepeat.shift();
    const item = this.#unsent.shift();
    if (!item) return undefined;
    this.#unsentBytes -= item.bytes;
    this.#sequence += 1 + item.gapBefore;
    const numbered = { ...item, worker_id: this.#workerId, sequence: this.#sequence };
    this.#sent.push(numbered);
    this.#sentBytes += item.bytes;
    while (this.#sent.length > MAX_REPLAY_EVENTS || this.#sentBytes > MAX_REPLAY_BYTES) {
      this.#sentBytes -= this.#sent.shift()?.bytes ?? 0;
    }
    return numbered;
  }

  takeShedCounts(): Record<string, number> {
    const counts = this.#shed;
    this.#shed = {};
    return counts;
  }

  #enqueue(emitted: Emitted): void {
    const repeats = (old: Emitted): boolean => old.event === emitted.event && old.ids.run_id === emitted.ids.run_id;
    const superseded = isMetadata(emitted) && !this.#replays ? this.#unsent.findIndex(repeats) : -1;
    const bytes = Buffer.byteLength(emitted.json);
    this.#unsent.push({ ...emitted, bytes, gapBefore: 0 });
    this.#unsentBytes += bytes;
    if (superseded >= 0) this.#drop(superseded);
  }

  /** Sheds bookkeeping before content and old before new, so that the final answer is the last to go. */
  #makeRoom(spared: number): void {
    while (this.#unsent.length > this.#capacity || this.#unsentBytes > MAX_UNSENT_BYTES) {
      const older = this.#unsent.slice(0, -spared);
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
    next.gapBefore += item.gapBefore + (this.#replays ? 1 : 0);
  }
}
