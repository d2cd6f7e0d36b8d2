/** A named tmux window that belongs to a session. */
export type Terminal = {
  id: string;
  sessionId: string;
  name: string;
  /** A shell command line or an argv; `null` for the user's shell. */
  command: string | string[] | null;
  /** `missing`: tmux no longer lists the window, and the record goes once two polls agree. */
  state: 'creating' | 'open' | 'missing';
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

/** A text frame from a viewer. One that connects with `acks=1` reports the bytes that it has drawn since its last ack. */
export type TerminalControl = ({ type: 'resize' } & TerminalSize) | { type: 'ack'; bytes: number };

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
