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
