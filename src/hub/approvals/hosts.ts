/** Rules for the tool `network`. */

import { isIP } from 'node:net';
import type { NewRule } from '../../../protocol/approvals.ts';
import type { NetworkArguments } from '../../../protocol/confinement.ts';
import { HOST_ALIAS } from '../../../protocol/confinement.ts';

export type HostPattern = { name: string; port: number | null; isDomain: boolean };

const LOOPBACK_NAMES = ['localhost', HOST_ALIAS];
const PATTERN = /^(\*\.)?(\[[\da-f:.]+\]|[^\s:/\\?#@*[\]%]+)(?::(\d{1,5}))?$/iu;

/** One spelling for each name and address, as a URL has it. An IPv6 address keeps its brackets. */
function canonical(host: string): string | null {
  return URL.parse(`http://${isIP(host) === 6 ? `[${host}]` : host}`)?.hostname.replace(/\.$/, '') || null;
}

const isAddress = (name: string): boolean => name.startsWith('[') || isIP(name) !== 0;

/** Reads `example.com`, `example.com:443`, `*.example.com` or `[::1]:80`. */
export function readHostPattern(text: string): HostPattern | null {
  const [, star, host = '', digits] = PATTERN.exec(text.trim()) ?? [];
  const name = canonical(host);
  const port = digits === undefined ? null : Number(digits);
  if (name === null || name.split('.').includes('') || (star && isAddress(name))) return null;
  return port === 0 || (port ?? 0) > 65535 ? null : { name, port, isDomain: star !== undefined };
}

export function spellHostPattern({ name, port, isDomain }: HostPattern): string {
  return `${isDomain ? '*.' : ''}${name}${port === null ? '' : `:${port}`}`;
}

function matches(pattern: HostPattern, host: string | null): boolean {
  const name = canonical(host ?? '') ?? '';
  return name === pattern.name || (pattern.isDomain && name.endsWith(`.${pattern.name}`));
}

/** Whoever owns a public name can point it anywhere, so only its address or `localhost` allows a private one. */
export function coversConnection({ effect, host }: NewRule, to: NetworkArguments): boolean {
  const address = to.private_address;
  if (host === undefined) return effect === 'deny' || address === null;
  const pattern = readHostPattern(host);
  if (!pattern || (pattern.port !== null && pattern.port !== to.port)) return false;
  if (matches(pattern, address)) return true;
  const isLoopback = /^(127\.|::1$)/.test(address ?? '');
  if (isLoopback && LOOPBACK_NAMES.includes(pattern.name) && LOOPBACK_NAMES.includes(to.host)) return true;
  const isLocalhost = isLoopback && /(^|\.)localhost$/.test(pattern.name);
  return matches(pattern, to.host) && (effect === 'deny' || address === null || isLocalhost);
}

/** A link-local address is where clouds hand out credentials, so no rule is offered for one. */
export function hostToSuggest({ host, port, private_address: address }: NetworkArguments): string | null {
  if (/^(::ffff:)?169\.254\.|^::ffff:a9fe:|^fe[89ab]|^fd00:ec2:|^100\.100\.100\.200$/i.test(address ?? '')) return null;
  const name = /[*/@]/.test(host) ? null : canonical(address ?? host);
  return name !== null && readHostPattern(name) ? `${name}:${port}` : null;
}

/** Whether text names a host that a pattern covers, on whichever port. */
export function mentionsHost(host: string, text: string): boolean {
  const pattern = readHostPattern(host);
  if (!pattern) return false;
  const names = text.toLowerCase().match(/\[[\da-f:.]+\]|[\w.-]+/g) ?? [];
  return names.some((name) => name.includes(pattern.name) && matches(pattern, name));
}
