import { asObject, type JsonObject, parseJson } from '../../../protocol/json.ts';

const HANDSHAKE_MS = 30_000;
const PING_MS = 30_000;

/** Bun's client, which has `ping` and `terminate` besides the browser's methods. */
export type Socket = WebSocket & Pick<Bun.WebSocket, 'ping' | 'terminate'>;

/** Every failure, a stalled handshake included, ends in a `close` event. */
export function dial(url: string): Socket {
  const socket = new WebSocket(url) as Socket;
  const timer = setTimeout(() => socket.terminate(), HANDSHAKE_MS);
  for (const name of ['open', 'close']) socket.addEventListener(name, () => clearTimeout(timer));
  return socket;
}

/**
 * Pings an open socket, which makes a peer that has forgotten it say so, and ends it after `idleSeconds` of silence.
 * With 0 it only pings.
 */
export function watchLiveness(socket: Socket, idleSeconds: number): void {
  let silentChecks = 0;
  const intervalMs = idleSeconds > 0 ? Math.min(idleSeconds * 500, 2 ** 31 - 1) : PING_MS;
  const timer = setInterval(
    () => (idleSeconds > 0 && ++silentChecks > 2 ? socket.terminate() : socket.ping()),
    intervalMs,
  );
  for (const name of ['message', 'ping', 'pong']) socket.addEventListener(name, () => (silentChecks = 0));
  socket.addEventListener('close', () => clearInterval(timer));
}

export type Exchange =
  /** `data` echoes the request's IDs. */
  | { outcome: 'answered'; data: JsonObject }
  | { outcome: 'flawed' | 'aborted' | 'unreachable' }
  | { outcome: 'dropped'; code: number };

export type Question = {
  url: string;
  kind: 'confirmation' | 'tool';
  ids: Record<string, string>;
  /** Called as the request leaves. */
  body(): JsonObject;
  maxReplyBytes: number;
  /** Silence after which the socket counts as dropped; by default, none does. */
  idleSeconds?: number;
  signal: AbortSignal;
};

/** One request and one reply on a socket of their own. It resolves only when that socket has closed. */
export function exchange(question: Question): Promise<Exchange> {
  const { url, kind, ids, body, maxReplyBytes, idleSeconds = 0, signal } = question;
  if (signal.aborted) return Promise.resolve({ outcome: 'aborted' });
  return new Promise((resolve) => {
    const socket = dial(url);
    let opened = false;
    let reply: Exchange | undefined;
    const abort = (): void => {
      resolve({ outcome: 'aborted' });
      socket.terminate();
    };
    signal.addEventListener('abort', abort);
    socket.addEventListener('open', () => {
      opened = true;
      watchLiveness(socket, idleSeconds);
      socket.send(JSON.stringify({ type: `${kind}_request`, data: { ...ids, ...body() } }));
    });
    socket.addEventListener('message', ({ data: frame }) => {
      const readable = typeof frame === 'string' && Buffer.byteLength(frame) <= maxReplyBytes;
      const envelope = asObject(readable && parseJson(frame));
      const data = asObject(envelope.data);
      const echoes = envelope.type === `${kind}_response` && Object.entries(ids).every(([key, id]) => data[key] === id);
      reply = echoes && !reply ? { outcome: 'answered', data } : { outcome: 'flawed' };
      socket.close(1000);
    });
    socket.addEventListener('close', ({ code }) => {
      signal.removeEventListener('abort', abort);
      resolve(reply ?? (opened ? { outcome: 'dropped', code } : { outcome: 'unreachable' }));
    });
  });
}
