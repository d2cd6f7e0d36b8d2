/** One GET, with its redirects, over connections that the network policy has let through. */
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { createUnzip } from 'node:zlib';
import { VERSION } from '../../../protocol/version.ts';
import { unlessAborted } from '../processes/wait-for.ts';
import { type Destination, destinationOf } from '../sandbox/network/addresses.ts';
import type { NetworkGate } from '../sandbox/network/gate.ts';
import { dialAddresses, dialUpstream, tunnelThrough, upstreamFor } from '../sandbox/network/upstream.ts';

const MAX_REDIRECTS = 5;
const MAX_BODY_BYTES = 10 * 1024 * 1024;
/** For each request, without the time that a person takes. */
const TIMEOUT_MS = 30_000;
const HEADERS = {
  'User-Agent': `simplex-hub/${VERSION}`,
  Accept: 'text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5',
  'Accept-Encoding': 'gzip',
  Connection: 'close',
};

export type WebPage = { url: URL; status: number; type: string; body: Buffer; isCut: boolean };

type Route = { socket: Socket; path: string; headers: Record<string, string> };

async function routeTo(url: URL, destination: Destination, addresses: string[]): Promise<Route> {
  const { host, port } = destination;
  const path = url.pathname + url.search;
  const upstream = upstreamFor(destination, url.protocol === 'https:' ? 'https' : 'http');
  if (url.protocol === 'http:') {
    if (!upstream) return { socket: await dialAddresses(addresses, port), path, headers: {} };
    return { socket: await dialUpstream(upstream), path: url.origin + path, headers: upstream.headers };
  }
  const plain = await (upstream ? tunnelThrough(upstream, destination) : dialAddresses(addresses, port));
  const socket = connectTls({ socket: plain, host, servername: isIP(host) ? undefined : host });
  socket.on('close', () => plain.destroy());
  await once(socket, 'secureConnect', { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error) => {
    plain.destroy();
    throw error;
  });
  return { socket, path, headers: {} };
}

async function readBody(response: IncomingMessage): Promise<Pick<WebPage, 'body' | 'isCut'>> {
  const isPacked = /^(gzip|deflate)$/i.test(response.headers['content-encoding'] ?? '');
  const stream = isPacked ? response.pipe(createUnzip()) : response;
  response.on('error', (error) => stream.destroy(error));
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of stream) {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes > MAX_BODY_BYTES) break;
  }
  return { body: Buffer.concat(pieces).subarray(0, MAX_BODY_BYTES), isCut: bytes > MAX_BODY_BYTES };
}

async function exchange(url: URL, { socket, path, headers }: Route): Promise<WebPage | URL> {
  const outgoing = request({
    path,
    headers: { Host: url.host, ...HEADERS, ...headers },
    createConnection: () => socket,
  });
  const [response] = (await once(outgoing.on('error', () => {}).end(), 'response')) as [IncomingMessage];
  const { statusCode: status = 0, headers: given } = response;
  // A proxy's own error page may quote the request, with its password.
  if (status === 407 || 'x-squid-error' in given) throw new Error(`the user's proxy answered ${status}`);
  if (status >= 300 && status < 400 && given.location) return new URL(given.location, url);
  return { url, status, type: given['content-type'] ?? '', ...(await readBody(response)) };
}

async function get(url: URL, gate: NetworkGate, cancel: AbortSignal): Promise<WebPage | URL> {
  const destination = /^https?:$/.test(url.protocol) ? destinationOf(url) : null;
  if (!destination) throw new Error(`${url} is not an http:// or https:// address`);
  if (url.username || url.password) throw new Error('an address must not hold a user name or a password');
  const addresses = await unlessAborted(gate.admit(destination), cancel);
  const signal = AbortSignal.any([cancel, AbortSignal.timeout(TIMEOUT_MS)]);
  const route = routeTo(url, destination, addresses);
  try {
    return await unlessAborted(
      route.then((open) => exchange(url, open)),
      signal,
    );
  } catch (error) {
    throw signal.aborted && !cancel.aborted
      ? new Error(`${url.host} did not answer within ${TIMEOUT_MS / 1000} s`)
      : error;
  } finally {
    route.then(({ socket }) => socket.destroy()).catch(() => {});
  }
}

/** Each host that a redirect leads to is asked about like the first. */
export async function getPage(address: URL, gate: NetworkGate, signal: AbortSignal): Promise<WebPage> {
  let url = address;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects += 1) {
    const answer = await get(url, gate, signal);
    if (!(answer instanceof URL)) return answer;
    url = answer;
  }
  throw new Error(`it was redirected more than ${MAX_REDIRECTS} times`);
}
