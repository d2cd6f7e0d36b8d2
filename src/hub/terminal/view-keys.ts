/**
 * What a key means depends on the state of its window, which only tmux knows at the moment when it reads that key. So
 * the hub writes keys of its own among a viewer's, tmux decides in their bindings, and answers in the viewer's title.
 */
import { AT_PROMPT } from '../../../protocol/terminal.ts';

/** No keyboard sends these. */
const STOP_SCROLLING = '\x1b[9901~';
const ESCAPE = '\x1b[9902~';

export const ESCAPE_KEY = Buffer.from(ESCAPE);
export const COMMAND_ENDED = 'simplex-command-ended';

/** Options of a window. Setting any option redraws every viewer, and with that its title. */
export const HAS_COMMAND = '@simplex_has_command';
export const EXIT_CODE = '@simplex_exit_code';

const HAS_ENDED = `#{!=:#{${EXIT_CODE}},}`;
/** tmux names a command after the `sh` that waits for it, unless it takes the terminal over as a shell does. */
const IS_COMMAND = `#{&&:#{${HAS_COMMAND}},#{==:#{pane_current_command},sh}}`;
const IS_SHELL = '#{m/r:^-?(a|ba|da|k|mk|z|c|tc|fi|pw|elvi|xon)?sh$|^nu$,#{pane_current_command}}';
const WANTS_NO_ESCAPE = `#{||:${HAS_ENDED},#{?#{||:#{alternate_on},${IS_COMMAND}},0,${IS_SHELL}}}`;
const TAKES_MOUSE = '#{||:#{pane_in_mode},#{mouse_any_flag}}';
const LINES_PER_STEP = 3;

/** A full-screen program has no history to scroll, so one that does not take the mouse gets arrow keys. */
function bindWheel(direction: 'Up' | 'Down', otherwise: string): string[] {
  const arrows = `if-shell -F '#{alternate_on}' 'send-keys -N ${LINES_PER_STEP} ${direction}' ${otherwise}`;
  return ['bind-key', '-n', `Wheel${direction}Pane`, 'if-shell', '-F', TAKES_MOUSE, 'send-keys -M', arrows];
}

/** Set at each attach, since a server may have been started by an older hub. */
export const KEY_BINDINGS: string[][] = [
  ['set-option', '-s', 'user-keys[0]', STOP_SCROLLING],
  ['set-option', '-s', 'user-keys[1]', ESCAPE],
  // Elsewhere tmux drops the key, which is quicker than running a command before every letter.
  ...['copy-mode', 'copy-mode-vi'].map((table) => ['bind-key', '-T', table, 'User0', 'copy-mode', '-q']),
  [
    ...['bind-key', '-n', 'User1', 'if-shell', '-F', '#{pane_in_mode}', 'copy-mode -q'],
    `if-shell -F '${WANTS_NO_ESCAPE}' 'set-option @simplex_answer ${AT_PROMPT}' 'send-keys Escape'`,
  ],
  bindWheel('Up', "'copy-mode -e'"),
  bindWheel('Down', ''),
];

export const VIEW_OPTIONS = [
  // Otherwise keys that arrive together pass for a paste, and their bindings are skipped.
  'assume-paste-time 0',
  'set-titles on',
  `set-titles-string '#{?${HAS_ENDED},${COMMAND_ENDED},} #{@simplex_answer}'`,
];

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: they are what is being read
/** The mouse, the focus, and a terminal's answers to questions. */
const REPORT = /^\x1b(\[([<?>]|[IOM]|[\d;]+[tn])|[\]P])/;
/** One of these crashes tmux, and so ends every terminal, if it arrives just as the viewer's own window ends. */
const FOCUS_REPORTS = /^(\x1b\[[IO])+$/;
const UNFINISHED_KEY = /\x1b(\[[0-?]*|O)?$/;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: they are what is being read
const CONTINUES_CHARACTER = /^[\x80-\xbf]/;
const [PASTE_START, PASTE_END] = ['\x1b[200~', '\x1b[201~'];

/** One viewer's input. A scrolled window would take keys for commands of its own, so typing first ends the scrolling. */
export class TypedInput {
  #isPasting = false;
  /** The end of the frame before, where a key or a marker may have begun. */
  #tail = '';

  /** What to write for the viewer's next frame. */
  next(frame: Buffer): Buffer {
    const text = frame.toString('latin1');
    if (FOCUS_REPORTS.test(text)) return Buffer.alloc(0);
    const isInsideKey = this.#isPasting || UNFINISHED_KEY.test(this.#tail) || CONTINUES_CHARACTER.test(text);
    const isTyping = text !== '' && !isInsideKey && !REPORT.test(text);
    const seen = this.#tail + text;
    const [start, end] = [seen.lastIndexOf(PASTE_START), seen.lastIndexOf(PASTE_END)];
    if (start !== end) this.#isPasting = start > end;
    this.#tail = seen.slice(-PASTE_END.length);
    return isTyping ? Buffer.concat([Buffer.from(STOP_SCROLLING), frame]) : frame;
  }
}
