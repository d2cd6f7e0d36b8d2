import { CONFIRMATION_RECEIPT } from '../../../protocol/extensions.ts';
import { asObject, type JsonObject, parseJson } from '../../../protocol/json.ts';
import { dial, type Socket, watchLiveness } from './socket.ts';

/** Well within the half minute after which the hub closes a socket that asks nothing. */
const KEEP_MS = 10_000;

/** Holds the one socket that the hub has left open, for the next confirmation. */
export class SpareSocket {
  #held: { socket: Socket; release(): void } | undefined;

  keep(socket: Socket): void {
    this.take()?.close(1000);
    const close = (): void => this.take()?.close(1000);
    const timer = setTimeout(close, KEEP_MS);
    socket.addEventListener('message', close);
    const release = (): void => {
      clearTimeout(timer);
      socket.removeEventListener('message', close);
    };
    this.#held = { socket, release };
  }

  take(): Socket | undefined {
    const held = this.#held;
    this.#held = undefined;
    held?.release();
    return held?.socket.readyState === WebSocket.OPEN ? held.socket : undefined;
  }
}

export type Exchange =
  /** `data` echoes the request's IDs. */
  | { outcome: 'answered'; data: JsonObject }
  | { outcome: 'flawed' | 'aborted' | 'unreachable' }
  /** Without `code` for a spare socket, whose end may have been on its way before the request. */
  | { outcome: 'dropped'; code: number | null };

export type Question = {
  url: string;
  kind: 'confirmation' | 'tool';
  ids: Record<string, string>;
  /** Called as the request leaves. */
  body(): JsonObject;
  maxReplyBytes: number;
  /** Silence after which the socket counts as dropped; by default, none does. */
  idleSeconds?: number;
  /** Where to look for an open socket, and to leave one that the hub keeps open. */
  spare?: SpareSocket;
  signal: AbortSignal;
};

/** One request and one reply. It resolves only when their socket has closed, or has become the spare one. */
export function exchange(question: Question): Promise<Exchange> {
  const { url, kind, ids, body, maxReplyBytes, idleSeconds = 0, spare, signal } = question;
  if (signal.aborted) return Promise.resolve({ outcome: 'aborted' });
  const { promise, resolve } = Promise.withResolvers<Exchange>();
  const kept = spare?.take();
  const socket = kept ?? dial(url);
  const listening = new AbortController();
  let isSent = false;
  let reply: Exchange | undefined;
  const end = (result: Exchange): void => {
    listening.abort(null);
    resolve(result);
  };
  const send = (): void => {
    isSent = true;
    const data = { ...ids, ...body(), keep_open: spare && true };
    socket.send(JSON.stringify({ type: `${kind}_request`, data }));
  };
  const onOpen = (): void => {
    watchLiveness(socket, idleSeconds);
    send();
  };
  const onMessage = ({ data: frame }: MessageEvent): void => {
    const readable = typeof frame === 'string' && Buffer.byteLength(frame) <= maxReplyBytes;
    const envelope = asObject(readable && parseJson(frame));
    const data = asObject(envelope.data);
    const echoes = envelope.type === `${kind}_response` && Object.entries(ids).every(([key, id]) => data[key] === id);
    reply = echoes && !reply ? { outcome: 'answered', data } : { outcome: 'flawed' };
    if (reply.outcome !== 'answered' || !spare || data.kept_open !== true) return void socket.close(1000);
    socket.send(CONFIRMATION_RECEIPT);
    end(reply);
    spare.keep(socket);
  };
  const onClose = ({ code }: CloseEvent): void =>
    end(reply ?? (isSent ? { outcome: 'dropped', code: kept ? null : code } : { outcome: 'unreachable' }));
  const onAbort = (): void => {
    end({ outcome: 'aborted' });
    socket.terminate();
  };

  const until = { signal: listening.signal };
  signal.addEventListener('abort', onAbort, until);
  socket.addEventListener('open', onOpen, until);
  socket.addEventListener('message', onMessage, until);
  socket.addEventListener('close', onClose, until);
  if (kept) send();
  return promise;
}
