/** The way out of the machine: straight, or through the proxy that the user's environment names. */

import { once } from 'node:events';
import { request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import * as querystring from 'node:querystring';
import { connect as connectTls } from 'node:tls';
import { HOST_ALIAS } from '../../../../protocol/confinement.ts';
import { isInRanges } from '../../../system/addresses.ts';
import { type Destination, destinationOf, formatDestination } from './addresses.ts';

const DIAL_TIMEOUT_MS = 30_000;

/** `headers` hold its password. */
export type UpstreamProxy = Destination & { isTls: boolean; headers: Record<string, string> };

function isRange(network: string, bits: string): boolean {
  return /^\d+$/.test(bits) && Number(bits) <= (isIP(network) === 4 ? 32 : 128);
}

function isExempt({ host, port }: Destination): boolean {
  if (host === HOST_ALIAS || host === 'localhost' || (isIP(host) && isInRanges(host, ['127.0.0.0/8', '::1'])))
    return true;
  const entries = (process.env.no_proxy || process.env.NO_PROXY || '').toLowerCase().split(/[\s,]+/);
  return entries.filter(Boolean).some((entry) => {
    const [network = '', bits] = entry.split('/');
    if (isIP(network) && bits) return isIP(host) !== 0 && isRange(network, bits) && isInRanges(host, [entry]);
    const [, name = '', only] = /^\[?(.*?)\]?(?::(\d+))?$/.exec(isIP(entry) ? `[${entry}]` : entry) ?? [];
    const domain = name.replace(/^\*?\./, '');
    const matches = name === '*' || host === domain || host.endsWith(`.${domain}`);
    return matches && (!only || Number(only) === port);
  });
}

export function upstreamFor(destination: Destination, scheme: 'http' | 'https'): UpstreamProxy | null {
  const names = [`${scheme}_proxy`, 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const name = names.find((each) => process.env[each]);
  if (!name || isExempt(destination)) return null;
  const value = process.env[name] ?? '';
  const url = URL.parse(value.includes('://') ? value : `http://${value}`);
  const proxy = destinationOf(url);
  if (!url || !proxy || !/^https?:$/.test(url.protocol))
    throw new Error(`the worker's ${name} is not an HTTP(S) proxy`);
  // As with curl, a % that starts no escape stands for itself.
  const login = Buffer.from(querystring.unescape(`${url.username}:${url.password}`)).toString('base64');
  const headers: Record<string, string> = url.username ? { 'Proxy-Authorization': `Basic ${login}` } : {};
  return { ...proxy, isTls: url.protocol === 'https:', headers };
}

async function established(socket: Socket, event: string): Promise<Socket> {
  try {
    await once(socket, event, { signal: AbortSignal.timeout(DIAL_TIMEOUT_MS) });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Takes addresses, never a name, so that what was checked is what is reached. */
export async function dialAddresses(addresses: string[], port: number): Promise<Socket> {
  let failure: unknown;
  for (const host of addresses) {
    try {
      return await established(connect({ host, port, allowHalfOpen: true }), 'connect');
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure ?? new Error('the name does not resolve');
}

export function dialUpstream({ host, port, isTls }: UpstreamProxy): Promise<Socket> {
  if (!isTls) return established(connect({ host, port }), 'connect');
  return established(connectTls({ host, port, servername: isIP(host) ? undefined : host }), 'secureConnect');
}

export async function tunnelThrough(proxy: UpstreamProxy, destination: Destination): Promise<Socket> {
  const socket = await dialUpstream(proxy);
  const path = formatDestination(destination);
  const headers = { Host: path, ...proxy.headers };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  try {
    const [{ statusCode }, , early] = await once(asking, 'connect', { signal: AbortSignal.timeout(DIAL_TIMEOUT_MS) });
    if (statusCode !== 200) throw new Error(`the user's proxy answered ${statusCode}`);
    if (early.length > 0) socket.unshift(early);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
