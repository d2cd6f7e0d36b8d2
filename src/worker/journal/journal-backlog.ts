import { asObject } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Commit, EventBacklog } from '../wire/backlog.ts';
import type { Emitted, EmittedName, Numbered, StreamPosition } from '../wire/events.ts';
import { asksForReplay, type HeardGreeting } from '../wire/signals.ts';
import type { SessionDisk } from './disk.ts';
import type { Journal } from './journal.ts';

const MIB = 1024 * 1024;
/** Beyond this, events are read back from the journal when their turn comes. */
const MAX_QUEUED_CHARS = MIB;
const MAX_UNWRITTEN_CHARS = 256 * MIB;
const MAX_UNSENT_REPLIES = 256;

const names = (...list: EmittedName[]): ReadonlySet<string> => new Set(list);
/** They say how things stand and change nothing, so they need not wait for a full disk. */
const REPORTS = names('ready', 'status', 'options', 'history_error', 'answer_error', 'rewind', 'rewind_error', 'error');
/** The hub never sends a message again once it has seen one of these. */
const PROMISES = names('input_admitted', 'input_steered');

const sizeOf = ({ changes, events }: Commit): number =>
  [...changes, ...events.map(({ json }) => json)].reduce((sum, json) => sum + json.length, 0);

/** How much of what was sent is kept for a hub that has not said `stored`. */
function keptBytesFor(greeting: HeardGreeting | null): number {
  if (greeting === null) return 16 * MIB;
  if (!asksForReplay(greeting)) return 0;
  // A hub that says `stored` may hold 64 MiB in memory while its own disk fails.
  return greeting.greeting_id === undefined ? 16 * MIB : 256 * MIB;
}

/** The backlog of a worker with persistence. An event is sent once it is in the journal, and none is ever shed. */
export class JournalBacklog implements EventBacklog {
  readonly #workerId: string;
  readonly #journal: Journal;
  readonly #disk: SessionDisk;
  #greeting: HeardGreeting | null = null;
  #lastNumbered = 0;
  #lastSent = 0;
  /** Commits that the disk has not taken. They have no numbers yet, so that a report can pass them. */
  readonly #withheld: Commit[] = [];
  /** Commits that the disk has not taken, and that may be sent all the same. */
  readonly #sentAhead: { commit: Commit; events: Numbered[]; sequence: number }[] = [];
  #unwrittenChars = 0;
  #hurried = false;
  /** The next events to send. */
  #queue: Numbered[] = [];
  #queuedChars = 0;
  /** The last event that was queued. */
  #position: StreamPosition;
  #caughtUp = false;
  /** Query replies, by the sequence of the refusal that stands for each in the journal. */
  readonly #replies = new Map<number, Emitted>();
  readonly #standIns = new WeakMap<Emitted, Emitted>();

  constructor(workerId: string, journal: Journal, disk: SessionDisk) {
    this.#workerId = workerId;
    this.#journal = journal;
    this.#disk = disk;
    this.#position = { worker_id: workerId, sequence: 0 };
  }

  get expectsGreeting(): boolean {
    return asksForReplay(this.#greeting) || this.#journal.holdsPredecessors;
  }

  get held(): { count: number; bytes: number } {
    return { count: this.#withheld.reduce((sum, { events }) => sum + events.length, 0), bytes: this.#unwrittenChars };
  }

  /** Whether such an event waits for the disk, so that the hub has not heard it. */
  withholds(name: EmittedName): boolean {
    return this.#withheld.some(({ events }) => events.some(({ event }) => event === name));
  }

  add({ changes, events }: Commit): void {
    const commit = { changes, events: events.map((each) => this.#withoutReply(each)) };
    const isReport = changes.length === 0 && commit.events.every(({ event }) => REPORTS.has(event));
    if (this.#disk.failure && !isReport) return;
    this.#unwrittenChars += sizeOf(commit);
    const isStuck = this.#disk.shortage !== null || this.#disk.failure !== null;
    if (isReport && isStuck) this.#sendAhead(commit);
    else this.#withheld.push(commit);
    this.#disk.write(this.#journal.directory, () => this.#write());
    if (this.#disk.shortage === null) return;

    if (isReport && this.#withheld[0] === commit) this.#sendAhead(this.#withheld.shift() ?? commit);
    if (this.#hurried) this.hurry();
    if (this.#unwrittenChars > MAX_UNWRITTEN_CHARS) this.#disk.fail(`cannot save: ${this.#disk.shortage}`);
  }

  /** Until `beginRun`, lets events go that a full disk holds up, so that a cancel or a shutdown is seen to end. */
  hurry(): void {
    if (this.#disk.failure) return;
    this.#hurried = true;
    for (let [commit] = this.#withheld; commit; [commit] = this.#withheld) {
      if (commit.events.some(({ event }) => PROMISES.has(event))) return;
      this.#withheld.shift();
      this.#unwrittenChars -= sizeOf(commit);
      const unsaved = { ...commit, events: commit.events.filter(({ event }) => event !== 'persisted') };
      this.#unwrittenChars += sizeOf(unsaved);
      this.#sendAhead(unsaved);
    }
  }

  beginRun(): void {
    this.#hurried = false;
  }

  rewind(greeting: HeardGreeting | null): void {
    this.#greeting = greeting;
    this.#position = asksForReplay(greeting) ? greeting : { worker_id: this.#workerId, sequence: this.#lastSent };
    this.#queue = [];
    this.#queuedChars = 0;
    this.#caughtUp = false;
  }

  hasNext(): boolean {
    if (this.#queue.length === 0 && !this.#caughtUp) this.#readBack();
    return this.#queue.length > 0;
  }

  take(): Numbered | undefined {
    const item = this.#queue.shift();
    if (!item) return undefined;
    this.#queuedChars -= item.json.length;
    if (item.worker_id !== this.#workerId) return item;
    this.#lastSent = item.sequence;
    if (this.#queue.length === 0) this.#release(item, keptBytesFor(this.#greeting));
    const reply = this.#replies.get(item.sequence);
    this.#replies.delete(item.sequence);
    return { ...item, ...reply };
  }

  takeShedCounts(): Record<string, number> {
    return {};
  }

  /** The hub's disk holds everything up to here. */
  stored(position: StreamPosition): void {
    this.#release(position, 0);
  }

  #release(position: StreamPosition, keptBytes: number): void {
    try {
      this.#journal.release(position, keptBytes);
    } catch (error) {
      this.#disk.fail(`cannot trim ${this.#journal.directory}: ${errorMessage(error)}`);
    }
  }

  /** A page is of no use on a later socket, but its number must not show as a gap there. */
  #withoutReply(emitted: Emitted): Emitted {
    const { event, ids, json } = emitted;
    if (event !== 'history' && event !== 'answer') return emitted;
    const { request_id } = asObject(JSON.parse(json));
    const refusal = { request_id, message: 'the reply was not kept; ask again' };
    const standIn = { event: `${event}_error`, ids, json: JSON.stringify(refusal) };
    this.#standIns.set(standIn, emitted);
    return standIn;
  }

  #write(): void {
    for (let [ahead] = this.#sentAhead; ahead; [ahead] = this.#sentAhead) {
      this.#journal.append(ahead.commit, ahead.sequence);
      this.#unwrittenChars -= sizeOf(ahead.commit);
      this.#sentAhead.shift();
    }
    for (let [commit] = this.#withheld; commit; [commit] = this.#withheld) {
      this.#journal.append(commit, this.#lastNumbered + 1);
      this.#unwrittenChars -= sizeOf(commit);
      this.#withheld.shift();
      this.#number(commit);
    }
  }

  #sendAhead(commit: Commit): void {
    const sequence = this.#lastNumbered + 1;
    this.#sentAhead.push({ commit, sequence, events: this.#number(commit) });
  }

  #number({ events }: Commit): Numbered[] {
    const numbered = events.map((emitted) => {
      const sequence = ++this.#lastNumbered;
      const reply = this.#standIns.get(emitted);
      if (reply) this.#keepReply(sequence, reply);
      return { ...emitted, worker_id: this.#workerId, sequence };
    });
    this.#caughtUp &&= this.#queuedChars < MAX_QUEUED_CHARS;
    if (this.#caughtUp) this.#enqueue(numbered);
    return numbered;
  }

  #keepReply(sequence: number, reply: Emitted): void {
    const [oldest = 0] = this.#replies.set(sequence, reply).keys();
    if (this.#replies.size > MAX_UNSENT_REPLIES) this.#replies.delete(oldest);
  }

  #readBack(): void {
    try {
      this.#enqueue(this.#journal.eventsAfter(this.#position));
    } catch (error) {
      queueMicrotask(() => this.#disk.fail(`cannot read ${this.#journal.directory}: ${errorMessage(error)}`));
    }
    if (this.#queue.length > 0) return;
    const last = this.#position.worker_id === this.#workerId ? this.#position.sequence : 0;
    this.#enqueue(this.#sentAhead.flatMap(({ events }) => events).filter(({ sequence }) => sequence > last));
    this.#caughtUp = true;
  }

  #enqueue(events: Numbered[]): void {
    for (const event of events) {
      this.#queue.push(event);
      this.#queuedChars += event.json.length;
      this.#position = { worker_id: event.worker_id, sequence: event.sequence };
    }
  }
}
