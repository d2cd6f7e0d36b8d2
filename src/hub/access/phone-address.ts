import { networkInterfaces } from 'node:os';
import type { HostPort } from '../../../protocol/settings.ts';
import type { PhoneAddress } from '../../../protocol/tokens.ts';
import { authority } from '../config/endpoints.ts';

const GET_HTTPS =
  'Put an HTTPS proxy in front of the hub, such as "tailscale serve", set publicUrl to its address in the settings file (--config), and start the hub again.';
const ONLY_HERE = `The hub has no address that a phone can reach: it listens only on this machine. ${GET_HTTPS}`;
const NO_NETWORK = `The hub has no address that a phone can reach: it finds no IPv4 network on this machine. ${GET_HTTPS}`;
const NO_HTTPS = `This address is not HTTPS, so the phone cannot install the panel or get notifications, and others on the network can read its token. ${GET_HTTPS}`;

const THIS_MACHINE = /^(127\.[\d.]+|0\.0\.0\.0|\[::1?\]|(.+\.)?localhost\.?)$/;
/** The bridges of containers and virtual machines lead to no phone. */
const INNER_INTERFACE = /^(docker|podman|cni|virbr|br-|veth|flannel|bridge|vmnet)/;

function networkAddress(): string | undefined {
  const outer = Object.entries(networkInterfaces()).filter(([name]) => !INNER_INTERFACE.test(name));
  return outer.flatMap(([, entries = []]) => entries).find(({ internal, family }) => !internal && family === 'IPv4')
    ?.address;
}

function isEveryAddress(host: string): boolean {
  return host === '0.0.0.0' || host === '::';
}

function listeningUrl({ host, port }: HostPort): string | undefined {
  const named = isEveryAddress(host) ? networkAddress() : host;
  return named && `http://${authority({ host: named, port })}/`;
}

/** `seenAt` is the address by which the one who asks has reached the hub, which may be a proxy's that no setting names. */
export function phoneAddress(given: { publicUrl: string; seenAt?: string; listening: HostPort }): PhoneAddress {
  const reachable = [given.publicUrl, given.seenAt, listeningUrl(given.listening)]
    .flatMap((text) => URL.parse(text ?? '') ?? [])
    .filter(({ hostname }) => !THIS_MACHINE.test(hostname));
  const best = reachable.find(({ protocol }) => protocol === 'https:') ?? reachable[0];
  if (!best) return { url: null, missing: isEveryAddress(given.listening.host) ? NO_NETWORK : ONLY_HERE };
  return {
    url: best.origin + best.pathname.replace(/\/*$/, '/'),
    missing: best.protocol === 'https:' ? null : NO_HTTPS,
  };
}
