import { createHash, randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { TERMINAL_LIMITS, type Terminal, type TerminalAvailability } from '../../../protocol/terminal.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import type { Logger } from '../../system/logger.ts';
import { Signal } from '../../system/signal.ts';
import type { SessionFiles } from '../config/session-files.ts';
import { workspaceOf } from '../launch/workspace.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import { noTmux, type Place, placeOf } from './place.ts';
import type { ServerRecord, ServerRows, TerminalRecord } from './rows.ts';
import type { NewTerminal } from './schemas.ts';
import { TmuxServer } from './server.ts';
import { NoTmuxError, programOf } from './tmux.ts';

const MAX_PER_SESSION = 64;
const MAX_SERVERS = 256;
/** What comes before the program in `cd app && DEBUG=1 agent`. */
const PREAMBLE = /^\s*(cd [^&;]+(&&|;)\s*)?(\w+=\S*\s+)*/;

export type TerminalsOptions = {
  sessions: Sessions;
  files: SessionFiles;
  rows: ServerRows;
  writer: Writer;
  logger: Logger;
  /** The hub's environment, without the panel token. */
  environment: Record<string, string>;
  pollMs: number;
  /** A private hub leaves no process behind, so it has no terminals and leaves those of other hubs alone. */
  tethered: boolean;
};

export type FoundTerminal = { server: TmuxServer; terminal: TerminalRecord };

/** Every session's terminals. While there are none, it runs no process and no timer. */
export class Terminals {
  readonly changed = new Signal();
  readonly #servers = new Map<string, TmuxServer>();
  readonly #environment: Record<string, string>;
  /** Containers found to lack a usable tmux. Another start may use another image. */
  readonly #lacking = new WeakMap<SessionState, { lifecycleId: string; reason: string }>();
  readonly #removals = new WeakMap<SessionState, Promise<unknown>>();
  #timer: Timer | undefined;
  #closed = false;

  constructor(private readonly options: TerminalsOptions) {
    const { sessions, rows, environment, tethered } = options;
    // The hub may itself run inside tmux.
    const { TMUX: _server, TMUX_PANE: _pane, ...inherited } = environment;
    this.#environment = inherited;
    if (tethered) return;
    for (const record of rows.all()) {
      const server = this.#admit(record);
      const owner = sessions.find(record.sessionId);
      if (owner?.key !== record.sessionKey || isStoppedSubagent(owner.record)) void this.#logged(server.destroy());
    }
    const endAll = (session: SessionState): void => {
      const removals = this.#serversOf(session).map((server) => this.#logged(server.destroy()));
      this.#removals.set(session, Promise.all(removals));
    };
    sessions.on('removed', endAll).on('retired', endAll);
  }

  /** Oldest first. */
  list(session: SessionState): Terminal[] {
    return this.#serversOf(session)
      .flatMap((server) => server.record.terminals.map((terminal) => server.describe(terminal)))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  find(id: string): FoundTerminal | undefined {
    for (const server of this.#servers.values()) {
      const terminal = server.record.terminals.find((each) => each.id === id);
      if (terminal) return { server, terminal };
    }
    return undefined;
  }

  availability(session: SessionState): TerminalAvailability {
    const place = this.#placeOf(session);
    const terminals = this.list(session).filter(({ state }) => state !== 'missing').length;
    return { reason: 'reason' in place ? place.reason : null, terminals };
  }

  async create(session: SessionState, { name, command, ...size }: NewTerminal): Promise<Terminal> {
    const place = this.#placeOf(session);
    if ('reason' in place) throw new HubError('unsupported_operation', place.reason);
    const siblings = this.list(session);
    if (siblings.length >= MAX_PER_SESSION) {
      throw new HubError('limit_exceeded', `a session may have ${MAX_PER_SESSION} terminals; close one first`);
    }
    const folder = workspaceOf(session, this.options.files.placementOf(session));
    if (place.container === null && !isDirectory(folder)) {
      throw new HubError('start_failed', `the workspace ${folder} does not exist`);
    }
    const terminal: TerminalRecord = {
      id: randomUUID(),
      name: name ?? defaultName(command ?? null, siblings),
      command: command ?? null,
      createdAt: Date.now(),
      windowId: null,
    };
    const server = this.#serverFor(session, place);
    const { lifecycleId } = session.record;
    try {
      await server.create(terminal, { folder, size });
    } catch (error) {
      if (error instanceof NoTmuxError && place.container !== null) {
        this.#lacking.set(session, { lifecycleId, reason: error.message });
      }
      throw error;
    }
    if (session.deleted) throw new HubError('unknown_session', `session "${session.id}" was deleted`);
    return server.describe(terminal);
  }

  async close(id: string): Promise<void> {
    const found = this.find(id);
    if (!found) throw new HubError('not_found', `there is no terminal "${id}"`);
    await found.server.close(found.terminal);
  }

  /** Resolves when a deleted session's terminals have ended, or could not be reached. */
  async removed(session: SessionState): Promise<void> {
    await this.#removals.get(session);
  }

  /** Stops polling. The terminals keep running, for the next hub. */
  stop(): void {
    this.#closed = true;
    clearInterval(this.#timer);
  }

  #placeOf(session: SessionState): Place | { reason: string } {
    if (this.options.tethered) return { reason: 'The private hub of "simplex-hub run" has no terminals.' };
    const place = placeOf(session, this.options.files);
    if ('reason' in place) return place;
    if (place.container === null) {
      return Bun.which('tmux', { PATH: this.#environment.PATH ?? '' }) ? place : { reason: noTmux(place) };
    }
    const lacking = this.#lacking.get(session);
    return lacking?.lifecycleId === session.record.lifecycleId ? lacking : place;
  }

  #serversOf(session: SessionState): TmuxServer[] {
    return [...this.#servers.values()].filter(({ record }) => record.sessionKey === session.key);
  }

  #serverFor(session: SessionState, place: Place): TmuxServer {
    // A session restored from a backup has a new token, so it never shares a server with its original.
    const identity = JSON.stringify([session.directory, session.record.token, place.container]);
    const label = `simplex-${createHash('sha256').update(identity).digest('hex').slice(0, 12)}`;
    const known = this.#servers.get(label);
    if (known) {
      known.record.place = place;
      return known;
    }
    if (this.#servers.size >= MAX_SERVERS) {
      throw new HubError('limit_exceeded', `${MAX_SERVERS} sessions have terminals; close those of one first`);
    }
    return this.#admit({ label, socket: null, place, sessionId: session.id, sessionKey: session.key, terminals: [] });
  }

  #admit(record: ServerRecord): TmuxServer {
    const server = new TmuxServer(record, {
      ...this.options,
      environment: this.#environment,
      onChange: () => this.changed.notify(),
      onRetired: () => {
        this.#servers.delete(record.label);
        if (this.#servers.size > 0) return;
        clearInterval(this.#timer);
        this.#timer = undefined;
      },
    });
    this.#servers.set(record.label, server);
    if (!this.#closed) this.#timer ??= setInterval(() => this.#poll(), this.options.pollMs).unref();
    return server;
  }

  #poll(): void {
    for (const server of this.#servers.values()) void this.#logged(server.poll());
  }

  #logged(work: Promise<void>): Promise<void> {
    return work.catch((error: unknown) => this.options.logger.error(`terminals: ${errorMessage(error)}`));
  }
}

/** `shell`, `shell 2` and so on, or the same after the command's program. */
function defaultName(command: Terminal['command'], siblings: Terminal[]): string {
  const main = typeof command === 'string' ? command.replace(PREAMBLE, '') : command;
  const program = main === null ? 'shell' : basename(programOf(main) ?? '').replace(/\p{Cc}/gu, '');
  const stem = program.slice(0, TERMINAL_LIMITS.nameLength / 2) || 'command';
  const taken = new Set(siblings.filter(({ state }) => state !== 'missing').map(({ name }) => name));
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem} ${number}`;
  return name;
}
