import type { RawData, WebSocket } from 'ws';

/** How long a peer gets to finish a close handshake. */
export const CLOSE_GRACE_MS = 3000;

/** Quicker than `Buffer.toString`, and like it leaves a byte order mark in. */
const UTF8 = new TextDecoder('utf-8', { ignoreBOM: true });

/** The text of a message, or `null` for a binary one. */
export function textOf(data: RawData, isBinary: boolean): string | null {
  return isBinary ? null : UTF8.decode(data as Buffer);
}

/**
 * JSON for a worker. A lone surrogate, in a value or a key, is not valid to a strict parser, and broken JSON is fatal
 * to a worker. `JSON.stringify` escapes no surrogate but a lone one.
 */
export function frameText(frame: object): string {
  return JSON.stringify(frame).replace(/\\(?:\\|ud[89a-f]..)/g, (found) => (found === '\\\\' ? found : '\ufffd'));
}

/** Starts the close handshake, and cuts off a peer that does not finish it. */
export function closeSocket(socket: WebSocket, code: number, reason: string): void {
  if (socket.readyState === socket.CLOSED) return;
  const timer = setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref();
  socket.once('close', () => clearTimeout(timer));
  socket.close(code, reason);
}

/** Pings at an interval and cuts off a peer that missed its pong. An interval of 0 turns this off. */
export function keepAlive(socket: WebSocket, intervalMs: number): void {
  if (intervalMs === 0) return;
  let answered = true;
  socket.on('pong', () => {
    answered = true;
  });
  const timer = setInterval(() => {
    if (!answered) return socket.terminate();
    answered = false;
    if (socket.readyState === socket.OPEN) socket.ping();
  }, intervalMs).unref();
  socket.once('close', () => clearInterval(timer));
}
