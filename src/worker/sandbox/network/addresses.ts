import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { HOST_ALIAS } from '../../../../protocol/confinement.ts';

export type Destination = { host: string; port: number };

/** One spelling for each host, so that `0x7f.1` is shown, and judged, as 127.0.0.1. `null` for anything else. */
export function destinationOf(url: URL | null): Destination | null {
  if (!url) return null;
  const host = url.hostname.replace(/^\[|\]$/g, '').replace(/\.$/, '');
  const port = Number(url.port || (/^(https|wss):$/.test(url.protocol) ? 443 : 80));
  const isName = /^[a-z0-9_.-]{1,253}$/.test(host) && !host.split('.').includes('');
  return port > 0 && (isIP(host) || isName) ? { host, port } : null;
}

export function formatDestination({ host, port }: Destination): string {
  return isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`;
}

/** The addresses that are known without asking a name server. */
export function evidentAddresses(host: string): string[] | null {
  if (isIP(host)) return [host];
  return host === HOST_ALIAS || /(^|\.)localhost$/.test(host) ? ['127.0.0.1', '::1'] : null;
}

/** Empty for a name that does not resolve. */
export async function resolveAddresses(host: string): Promise<string[]> {
  const evident = evidentAddresses(host);
  if (evident) return evident;
  const records = await lookup(host, { all: true }).catch(() => []);
  return records.sort((a, b) => a.family - b.family).map(({ address }) => address);
}
