/** A named tmux window that belongs to a session. */
export type Terminal = {
  id: string;
  sessionId: string;
  name: string;
  /** A shell command line or an argv; `null` for the user's shell. */
  command: string | string[] | null;
  /** `missing`: tmux no longer lists the window, and the record goes once two polls agree. */
  state: 'creating' | 'open' | 'missing';
  /** Set once its command has ended. The window then stays, with the output, until it is closed. */
  exitCode: number | null;
  createdAt: number;
  /** `null` on the hub's host. */
  container: string | null;
  /** tmux's id for the window, such as `@3`; `null` while it is being created. */
  windowId: string | null;
  /** Attaches to the window from a shell on the hub's host; `null` while it is being created. */
  attachCommand: string | null;
};

/** `reason` says why no terminal can be created now. Those that exist may still be viewed. */
export type TerminalAvailability = { reason: string | null; terminals: number };

export type TerminalSize = { cols: number; rows: number };

/**
 * A text frame from a viewer. One that connects with `acks=1` reports the bytes that it has drawn since its last ack.
 * `escape` is the Esc key, for the program if one runs. If none does, the viewer is sent a title with `AT_PROMPT`.
 */
export type TerminalControl = ({ type: 'resize' } & TerminalSize) | { type: 'ack'; bytes: number } | { type: 'escape' };

export const AT_PROMPT = 'simplex-at-prompt';

export const TERMINAL_LIMITS = {
  cells: 1000,
  nameLength: 100,
  /** tmux takes about 16 KB in one command. */
  commandBytes: 8192,
  commandWords: 256,
  frameBytes: 1024 * 1024,
} as const;

/** The socket's close code when the window is gone for good. After any other, a viewer may connect again. */
export const TERMINAL_ENDED = 1000;
