import { rmSync } from 'node:fs';
import type { Terminal, TerminalSize } from '../../../protocol/terminal.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { Writer } from '../store/writer.ts';
import type { ServerRecord, ServerRows, TerminalRecord } from './rows.ts';
import { Tmux } from './tmux.ts';
import { killViews, killWindow, type Listing } from './tmux-commands.ts';
import type { Viewer } from './viewer.ts';

const MISSES_TO_FORGET = 2;
const VIEWS_PER_COMMAND = 64;

export type ServerOptions = {
  rows: ServerRows;
  writer: Writer;
  logger: Logger;
  environment: Record<string, string>;
  onChange(): void;
  /** The server is gone and holds no terminal. */
  onRetired(): void;
};

/** One session's private tmux server in one place: its terminals, and their agreement with what tmux lists. */
export class TmuxServer {
  readonly tmux: Tmux;
  /** By the name of each one's tmux session. A session of that form which is not here is a leftover. */
  readonly viewers = new Map<string, Viewer>();

  readonly #creating = new Set<TerminalRecord>();
  /** Terminals last seen without a window, and how many polls have said so. */
  readonly #misses = new Map<TerminalRecord, number>();
  #exits: Listing['exits'] = new Map();
  #strangers = new Set<string>();
  #turn: Promise<unknown> = Promise.resolve();
  #nextLook: Promise<void> | null = null;
  #lastLook: Promise<unknown> = Promise.resolve();
  #state: 'active' | 'doomed' | 'retired' = 'active';
  #polling = false;

  constructor(
    readonly record: ServerRecord,
    private readonly options: ServerOptions,
  ) {
    this.tmux = new Tmux(record, options.environment);
  }

  describe(terminal: TerminalRecord): Terminal {
    const isMissing = this.#misses.has(terminal) || !this.record.terminals.includes(terminal);
    const isCreating = this.#creating.has(terminal) || terminal.windowId === null;
    return {
      ...terminal,
      sessionId: this.record.sessionId,
      state: isMissing ? 'missing' : isCreating ? 'creating' : 'open',
      exitCode: this.#exits.get(terminal.windowId ?? '') ?? null,
      container: this.record.place.container,
      attachCommand: terminal.windowId && this.tmux.attachCommand(terminal.windowId),
    };
  }

  /** Stores the terminal first, so that a crash leaves no window without a record. */
  async create(terminal: TerminalRecord, start: { folder: string; size: TerminalSize }): Promise<void> {
    const { rows, writer, onChange } = this.options;
    this.#creating.add(terminal);
    try {
      this.record.terminals.push(terminal);
      writer.commit({ apply: () => rows.save(this.record) });
      onChange();
      const { windowId, socket } = await this.#inTurn(() => this.tmux.create(terminal, start));
      terminal.windowId = windowId;
      this.record.socket = socket;
    } catch (error) {
      this.#forget(terminal);
      throw error;
    } finally {
      this.#creating.delete(terminal);
      this.#save();
    }
  }

  async close(terminal: TerminalRecord): Promise<void> {
    await this.#inTurn(async () => {
      const { id: terminalId, windowId } = terminal;
      const reply = windowId === null ? null : await this.tmux.run(killWindow({ terminalId, windowId }));
      if (reply?.status === 'unanswered') {
        throw new HubError('unavailable', `cannot close the terminal "${terminal.name}": ${reply.problem}`);
      }
      this.#forget(terminal);
    });
    await this.look();
  }

  /** Ends the server and all in it. If it cannot be reached, each poll tries again. */
  async destroy(): Promise<void> {
    if (this.#state === 'active') this.#state = 'doomed';
    for (const terminal of this.record.terminals) this.#forget(terminal);
    const reply = await this.#inTurn(() => this.tmux.run(['kill-server']));
    if (reply.status !== 'unanswered') this.#retire();
  }

  async poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = true;
    try {
      await (this.#state === 'doomed' ? this.destroy() : this.#reconcile(1));
    } finally {
      this.#polling = false;
    }
  }

  /** Like a poll, but it counts as no miss. Calls made while one runs share the next. */
  look(): Promise<void> {
    this.#nextLook ??= this.#lastLook.then(() => {
      this.#nextLook = null;
      return this.#reconcile(0);
    });
    this.#lastLook = this.#nextLook.catch(() => {});
    return this.#nextLook;
  }

  async #reconcile(weight: 0 | 1): Promise<void> {
    if (this.#state !== 'active') return;
    // The answer says nothing about a window that was still being made when the question was asked.
    const judged = this.record.terminals.filter((terminal) => !this.#creating.has(terminal));
    const known = new Set(this.record.terminals.map(({ id }) => id));
    const turn = this.#creating.size === 0 && this.#turn;
    const listing = await this.tmux.list();
    if (listing === null || this.#state !== 'active') return;

    const windowOf = new Map([...listing.windows].map(([windowId, terminalId]) => [terminalId, windowId]));
    for (const terminal of judged.filter((each) => this.record.terminals.includes(each))) {
      this.#judge(terminal, windowOf.get(terminal.id), weight);
    }
    if (!Bun.deepEquals(listing.exits, this.#exits)) {
      this.#exits = listing.exits;
      this.options.onChange();
    }
    for (const { id } of this.record.terminals) known.add(id);
    this.#reportStrangers(listing, known);
    if (listing.windows.size === 0 && this.record.terminals.length === 0 && turn === this.#turn) this.#retire();

    // Ending an engine's client leaves what it started running in the container, as does a crash of the hub.
    const leftovers = [...listing.views].filter((view) => !this.viewers.has(view));
    while (leftovers.length > 0) await this.tmux.run(killViews(leftovers.splice(0, VIEWS_PER_COMMAND)));
  }

  #judge(terminal: TerminalRecord, windowId: string | undefined, weight: number): void {
    const before = this.#misses.get(terminal);
    if (windowId === undefined) {
      const misses = (before ?? 0) + weight;
      this.#misses.set(terminal, misses);
      if (misses >= MISSES_TO_FORGET) this.#forget(terminal);
      else if (before === undefined) this.options.onChange();
    } else if (this.#misses.delete(terminal) || terminal.windowId !== windowId) {
      // A crash may have come between making the window and storing its id.
      terminal.windowId = windowId;
      this.#save();
    }
  }

  #reportStrangers({ windows }: Listing, known: Set<string>): void {
    const strangers = [...windows].filter(([, terminalId]) => !known.has(terminalId)).map(([windowId]) => windowId);
    for (const windowId of strangers.filter((each) => !this.#strangers.has(each))) {
      this.options.logger.warn(`${this.record.sessionId}: unknown tmux window ${windowId}; it is left alone`);
    }
    this.#strangers = new Set(strangers);
  }

  #forget(terminal: TerminalRecord): void {
    this.record.terminals = this.record.terminals.filter((each) => each !== terminal);
    this.#misses.delete(terminal);
    for (const viewer of this.viewers.values()) if (viewer.terminalId === terminal.id) viewer.end();
    this.#save();
  }

  #save(): void {
    const { rows, writer, onChange } = this.options;
    if (this.#state === 'retired') return;
    writer.queue({ apply: () => rows.save(this.record) });
    writer.flush();
    onChange();
  }

  #retire(): void {
    const { rows, writer, onRetired } = this.options;
    const { label, socket, place } = this.record;
    if (this.#state === 'retired') return;
    this.#state = 'retired';
    writer.queue({ apply: () => rows.delete(label) });
    onRetired();
    // tmux leaves its socket behind.
    if (place.container === null && socket !== null) rmSync(socket, { force: true });
  }

  #inTurn<Result>(operation: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(operation);
    this.#turn = result.catch(() => {});
    return result;
  }
}
