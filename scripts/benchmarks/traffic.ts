/** The two ends of a load test, made as cheap as they can be so that the server in between is what is measured. */
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { type BenchHub, type Server, TOKEN } from './servers.ts';

const EVENT_BYTES = 1024;

/** A server under load: where its workers dial, and one subscriber that hears all of them. */
export type Target = {
  workers: { id: string; events: string; confirm(name: string): string }[];
  /** Where the subscriber dials, and what it sends first. */
  subscription: { url: string; requests: string[] };
};

export async function openSocket(url: string): Promise<WebSocket> {
  const socket = new WebSocket(url);
  await once(socket, 'open');
  return socket;
}

export function relayTarget({ port }: Server, count: number): Target {
  const base = `ws://127.0.0.1:${port}`;
  const workers = Array.from({ length: count }, (_, index) => ({
    id: `s${index}`,
    events: `${base}/events`,
    confirm: (name: string) => `${base}/confirm/${name}`,
  }));
  return { workers, subscription: { url: `${base}/subscribe`, requests: [] } };
}

export async function hubTarget({ api, port }: BenchHub, count: number): Promise<Target> {
  const requests: string[] = [];
  const subscribe = (id: string, path: string, input?: object): number =>
    requests.push(JSON.stringify({ id, method: 'subscription', params: { path, input } }));
  const workers: Target['workers'] = [];
  for (let index = 0; index < count; index++) {
    const { id } = await api.session.create.mutate({ id: `s${index}` });
    const { events, confirm } = await api.session.endpoints.query({ id });
    workers.push({ id, events, confirm: () => confirm });
    subscribe(id, 'session.onEvents', { id });
  }
  subscribe('approvals', 'approval.onChange');
  return { workers, subscription: { url: `ws://127.0.0.1:${port}/trpc?token=${TOKEN}`, requests } };
}

/** A plain socket past its WebSocket handshake, for writing frames that were built beforehand. */
export async function dialRaw(url: string): Promise<Socket> {
  const { port, host, pathname, search } = new URL(url);
  const socket = connect({ port: Number(port), host: '127.0.0.1', noDelay: true });
  const headers = 'Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13';
  socket.write(
    `GET ${pathname}${search} HTTP/1.1\r\nHost: ${host}\r\n${headers}\r\nSec-WebSocket-Key: ${'A'.repeat(22)}==\r\n\r\n`,
  );
  await once(socket, 'data');
  return socket.on('error', () => {}).resume();
}

/** A client's frame for ASCII text under 64 KB. A mask of zeros leaves the text as it is. */
export function textFrame(text: string): Buffer {
  const length = text.length < 126 ? [0x80 + text.length] : [0xfe, text.length >> 8, text.length & 0xff];
  return Buffer.concat([Buffer.from([0x81, ...length, 0, 0, 0, 0]), Buffer.from(text)]);
}

/** A 1 KB `model_response` as a text frame. `mark` comes back in whatever the subscriber is sent. */
export function eventFrame(sessionId: string, sequence: number, mark: number): Buffer {
  const event = (raw: string): string =>
    JSON.stringify({
      type: 'event',
      event: 'model_response',
      session_id: sessionId,
      worker_id: '6f1c0a52-7d0e-4c5b-9a41-0d3f5e7b2c19',
      request_id: 'r-17',
      run_id: 'b2e91f07-3c44-4d8a-8e65-71a0c9d4f3b8',
      sequence,
      data: { type: 'model_response', role: 'assistant', content: [{ type: 'text', modality: 'text', raw }], mark },
    });
  const payload = event(
    'the quick brown fox jumps over the lazy dog '.repeat(24).slice(0, EVENT_BYTES - event('').length),
  );
  return textFrame(payload);
}

export function marksIn(message: string): number[] {
  return Array.from(message.matchAll(/"mark":(\d+)/g), (match) => Number(match[1]));
}
