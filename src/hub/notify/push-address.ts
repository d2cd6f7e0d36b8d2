/** Keeps a token that is not an admin's from making the hub call a private host. These decide, and dial nothing. */
import { isIP } from 'node:net';
import { isInRanges, isPrivateAddress } from '../../system/addresses.ts';

/** Other IPv6 ranges are local or unassigned, or carry an IPv4 address that a gateway would unwrap. */
const GLOBAL_V6 = ['2000::/3'];
const TUNNELS = ['2001::/32', '2002::/16'];
const LOCAL_NAME = /^[^.]*$|\.(localhost|local|internal|lan|home\.arpa)$/;

export function isPublicAddress(address: string): boolean {
  if (isPrivateAddress(address)) return false;
  return isIP(address) === 4 || (isInRanges(address, GLOBAL_V6) && !isInRanges(address, TUNNELS));
}

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$|(?<!\.)\.+$/g, '');
}

/** What is wrong with the address as it is written; `null` if only a look-up could tell. */
export function whyNotPublic(url: URL): string | null {
  const host = hostOf(url);
  if (url.protocol !== 'https:' || url.port !== '') return 'it is not https:// on the usual port';
  if (url.username || url.password) return 'it holds a user name or password';
  const isPrivate = isIP(host) ? !isPublicAddress(host) : LOCAL_NAME.test(host);
  return isPrivate ? `${host} is a private host` : null;
}

/** The address to dial among those that a name resolved to; `null` if any of them is private. */
export function publicAmong(addresses: string[]): string | null {
  if (!addresses.every(isPublicAddress)) return null;
  return addresses.find((address) => isIP(address) === 4) ?? addresses[0] ?? null;
}
