import type { Terminal, TerminalSize } from '../../../protocol/terminal.ts';
import { EXIT_CODE, HAS_COMMAND, KEY_BINDINGS, VIEW_OPTIONS } from './view-keys.ts';

/** The tmux session that holds a hub session's windows. People attach to it from a shell; the hub never does. */
export const BASE_SESSION = 'terminals';
export const VIEW_PREFIX = 'view-';

/** A new server numbers its windows from `@0` again, so each also carries its terminal's id in this option. */
const TAG = '@simplex_terminal';

export type WindowAddress = { terminalId: string; windowId: string };
export type Listing = {
  /** Each window's terminal id, by window id; `""` for one that the hub did not make. */
  windows: Map<string, string>;
  /** By window id, the exit codes of commands that have ended. */
  exits: Map<string, number>;
  views: Set<string>;
};

/** tmux ends a command at any word that ends in `;`, unless a backslash comes before it. */
function chain(...commands: string[][]): string[] {
  return commands.flatMap((words) => [';', ...words.map((word) => word.replace(/;$/, '\\;'))]).slice(1);
}

/** The nested commands are parsed by tmux, so they may hold only words that the hub made. */
function ifOurs({ terminalId, windowId }: WindowAddress, commands: string[]): string[] {
  return ['if-shell', '-F', '-t', windowId, `#{==:#{${TAG}},${terminalId}}`, commands.join(' ; ')];
}

/**
 * Runs a command, reports its end, and keeps its window. tmux's own `remain-on-exit` can miss the exit code, and drop
 * the last of the output.
 */
const OUTLAST = `trap : INT QUIT; (exec "$@"); code=$?; trap '' INT QUIT; stty -echo 2>/dev/null
tmux set-option -w -t "$TMUX_PANE" ${EXIT_CODE} $code; exec sleep 2147483647`;

function argvOf(command: Terminal['command']): string[] {
  if (command === null) return [];
  return ['/bin/sh', '-c', OUTLAST, 'sh', ...(typeof command === 'string' ? ['/bin/sh', '-c', command] : command)];
}

/**
 * Starts the server if need be, and prints the new window's id and the socket's path. The window is born in a session
 * of its own, which gives it its size and an address before its id is known.
 */
export function createWindow(terminal: Pick<Terminal, 'id' | 'name' | 'command'>, size: TerminalSize): string[] {
  const { id, name, command } = terminal;
  const window = `=${id}:`;
  const dimensions = ['-x', String(size.cols), '-y', String(size.rows)];
  return chain(
    ['start-server'],
    ['set-option', '-s', 'escape-time', '10'],
    ['set-option', '-s', 'focus-events', 'on'],
    ['set-option', '-g', 'history-limit', '10000'],
    // A window takes its size only from clients that are looking at it.
    ['set-option', '-gw', 'aggressive-resize', 'on'],
    ['set-environment', '-g', 'COLORTERM', 'truecolor'],
    // The right button belongs to the browser.
    ['unbind-key', '-n', 'MouseDown3Pane'],
    ['unbind-key', '-n', 'M-MouseDown3Pane'],
    ['new-session', '-d', '-s', id, ...dimensions, '-P', '-F', '#{window_id} #{socket_path}', ...argvOf(command)],
    ['set-option', '-w', '-t', window, TAG, id],
    ['set-option', '-w', '-t', window, HAS_COMMAND, command === null ? '0' : '1'],
    // A name is read as a format, but what a format expands to is not read again.
    ['set-option', '-w', '-t', window, '--', '@simplex_name', name],
    ['rename-window', '-t', window, '#{@simplex_name}'],
    [
      ...['if-shell', '-F', `#{N/s:${BASE_SESSION}}`],
      `move-window -d -s ${window} -t =${BASE_SESSION}:`,
      `rename-session -t ${window} ${BASE_SESSION}`,
    ],
  );
}

export function killWindow(address: WindowAddress): string[] {
  return ifOurs(address, [`kill-window -t ${address.windowId}`]);
}

/**
 * Attaches through a new session, grouped with the window's own. Whenever tmux would move that session to another
 * window, a hook moves it back or, if the window is gone, kills it. A mere detach would draw one more frame.
 */
export function viewWindow(address: WindowAddress, view: string): string[] {
  const { windowId } = address;
  const select = `select-window -t =${view}:${windowId}`;
  const pin = `if-shell -F -t =${view}:${windowId} '#{==:#{window_id},${windowId}}' '${select}' 'kill-session -t =${view}'`;
  const set = (option: string): string => `set-option -t =${view}: ${option}`;
  return [
    ...['-T', '256,RGB,clipboard,title'],
    ...chain(...KEY_BINDINGS),
    ';',
    ...ifOurs(address, [
      `new-session -d -t ${windowId} -s ${view}`,
      ...['prefix None', 'prefix2 None', 'status off', 'mouse on', 'detach-on-destroy on', ...VIEW_OPTIONS].map(set),
      select,
      ...['session-window-changed', 'window-linked'].map((hook) => `set-hook -t =${view}: ${hook} "${pin}"`),
      `attach-session -E -t =${view}`,
      set('destroy-unattached on'),
    ]),
  ];
}

export function killViews(views: string[]): string[] {
  return chain(...views.map((view) => ['if-shell', '-F', `#{N/s:${view}}`, `kill-session -t =${view}`]));
}

export const LIST_WINDOWS = ['list-windows', '-a', '-F', `#{window_id} #{${TAG}} #{${EXIT_CODE}} #{session_name}`];

const WINDOW_ROW = /(?<![^\n])(@\d+) (\S*) (\d*) ([^\n]*)/g;
const VIEW_NAME = new RegExp(`^${VIEW_PREFIX}[0-9a-f]{12}$`);

export function parseListing(output: string): Listing {
  const listing: Listing = { windows: new Map(), exits: new Map(), views: new Set() };
  for (const [, windowId = '', tag = '', exit, session = ''] of output.matchAll(WINDOW_ROW)) {
    listing.windows.set(windowId, tag);
    if (exit) listing.exits.set(windowId, Number(exit));
    if (VIEW_NAME.test(session)) listing.views.add(session);
  }
  return listing;
}
