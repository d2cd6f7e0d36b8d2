import type { Terminal, TerminalSize } from '../../../protocol/terminal.ts';

/** The tmux session that holds a hub session's windows. People attach to it from a shell; the hub never does. */
export const BASE_SESSION = 'terminals';
export const VIEW_PREFIX = 'view-';

/** A new server numbers its windows from `@0` again, so each also carries its terminal's id in this option. */
const TAG = '@simplex_terminal';

export type WindowAddress = { terminalId: string; windowId: string };
export type Listing = {
  /** Each window's terminal id, by window id; `""` for one that the hub did not make. */
  windows: Map<string, string>;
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

function argvOf(command: Terminal['command']): string[] {
  if (command === null) return [];
  // tmux gives a lone word to a shell, so even an argv goes through one that leaves its words alone.
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : ['/bin/sh', '-c', 'exec "$0" "$@"', ...command];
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
    ...['-T', '256,RGB,clipboard'],
    ...ifOurs(address, [
      `new-session -d -t ${windowId} -s ${view}`,
      ...['prefix None', 'prefix2 None', 'status off', 'mouse on', 'detach-on-destroy on'].map(set),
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

export const LIST_WINDOWS = ['list-windows', '-a', '-F', `#{window_id} #{${TAG}} #{session_name}`];

const VIEW_NAME = new RegExp(`^${VIEW_PREFIX}[0-9a-f]{12}$`);

export function parseListing(output: string): Listing {
  const listing: Listing = { windows: new Map(), views: new Set() };
  for (const [, windowId = '', tag = '', session = ''] of output.matchAll(/^(@\d+) (\S*) (.*)$/gm)) {
    listing.windows.set(windowId, tag);
    if (VIEW_NAME.test(session)) listing.views.add(session);
  }
  return listing;
}
