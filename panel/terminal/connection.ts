import type { Terminal as Xterm } from '@xterm/xterm';
import { AT_PROMPT, TERMINAL_ENDED, type TerminalControl } from '../../protocol/terminal.ts';

const MAX_RETRY_DELAY_MS = 2000;
/** Well under the backlog at which the hub holds output back, so that typing needs no acks. */
const ACK_BYTES = 16 * 1024;
const INPUT_FRAME_BYTES = 64 * 1024;
const MAX_EARLY_INPUTS = 1024;
/** Cancels any half-read escape sequence, then resets the screen, in order with what is still being drawn. */
const RESET = '\x18\x1bc';

export type LinkState =
  { name: 'connecting' } | { name: 'open' } | { name: 'reconnecting'; reason: string } | { name: 'ended' };

export type ConnectionOptions = {
  terminalId: string;
  token: string;
  onState: (state: LinkState) => void;
  /** Rewrites what is typed before it is sent. */
  translate: (text: string) => string;
  /** No program wanted an Esc that was offered. */
  onEscapeUnused: () => void;
};

export type Connection = {
  /** False while there is no link, over which tmux could say whether a program wants the key. */
  offerEscape(): boolean;
  disconnect(): void;
};

/** Shows a terminal on `xterm`, reconnecting until it ends. */
export function connectTerminal(xterm: Xterm, options: ConnectionOptions): Connection {
  const { terminalId, token, onState, translate, onEscapeUnused } = options;
  let socket: WebSocket;
  let retry: ReturnType<typeof setTimeout> | undefined;
  let failures = 0;
  let wasEscapeOffered = false;
  /** Keys typed as the view opens are kept. Those typed into a dead link are not: they would run unseen, later. */
  let early: Uint8Array<ArrayBuffer>[] | null = [];

  function control(target: WebSocket, frame: TerminalControl): void {
    if (target.readyState === WebSocket.OPEN) target.send(JSON.stringify(frame));
  }

  function sendSize(): void {
    control(socket, { type: 'resize', cols: xterm.cols, rows: xterm.rows });
  }

  function send(bytes: Uint8Array<ArrayBuffer>): void {
    if (socket.readyState === WebSocket.OPEN) {
      for (let at = 0; at < bytes.length; at += INPUT_FRAME_BYTES)
        socket.send(bytes.subarray(at, at + INPUT_FRAME_BYTES));
    } else if (early && early.length < MAX_EARLY_INPUTS) early.push(bytes);
  }

  function open(): void {
    const url = new URL(`terminal/${terminalId}`, location.href.replace(/^http/, 'ws'));
    url.search = String(new URLSearchParams({ cols: `${xterm.cols}`, rows: `${xterm.rows}`, acks: '1', token }));
    const own = new WebSocket(url);
    let hasDrawn = false;
    let unacknowledged = 0;
    socket = own;
    own.binaryType = 'arraybuffer';
    own.onopen = () => {
      sendSize();
      for (const bytes of early ?? []) send(bytes);
      early = null;
    };
    own.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      if (!hasDrawn) {
        hasDrawn = true;
        failures = 0;
        xterm.write(RESET);
        onState({ name: 'open' });
      }
      xterm.write(new Uint8Array(data), () => {
        unacknowledged += data.byteLength;
        if (unacknowledged < ACK_BYTES) return;
        control(own, { type: 'ack', bytes: unacknowledged });
        unacknowledged = 0;
      });
    };
    own.onclose = ({ code, reason }) => {
      early = null;
      onState(code === TERMINAL_ENDED ? { name: 'ended' } : { name: 'reconnecting', reason });
      if (code !== TERMINAL_ENDED) retry = setTimeout(open, Math.min(100 * 2 ** failures++, MAX_RETRY_DELAY_MS));
    };
  }

  const encoder = new TextEncoder();
  const listeners = [
    xterm.onData((text) => send(encoder.encode(translate(text)))),
    xterm.onBinary((text) => send(Uint8Array.from(text, (char) => char.charCodeAt(0)))),
    xterm.onResize(sendSize),
    xterm.onTitleChange((title) => wasEscapeOffered && title.includes(AT_PROMPT) && onEscapeUnused()),
  ];
  onState({ name: 'connecting' });
  open();

  function offerEscape(): boolean {
    wasEscapeOffered = socket.readyState === WebSocket.OPEN;
    control(socket, { type: 'escape' });
    return wasEscapeOffered;
  }

  function disconnect(): void {
    clearTimeout(retry);
    for (const listener of listeners) listener.dispose();
    const last = socket;
    last.onmessage = last.onclose = null;
    // Closing a socket that is still connecting logs an error.
    last.onopen = () => last.close();
    if (last.readyState === WebSocket.OPEN) last.close();
    xterm.write(RESET);
  }

  return { offerEscape, disconnect };
}
