import { BlockList, isIP } from 'node:net';
import { networkInterfaces } from 'node:os';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

/** IPv4 ranges also match their IPv6-mapped forms. */
export function isInRanges(address: string, ranges: string[]): boolean {
  const list = new BlockList();
  for (const range of ranges) {
    const [network = '', bits] = range.split('/');
    if (bits === undefined) list.addAddress(network, familyOf(network));
    else list.addSubnet(network, Number(bits), familyOf(network));
  }
  return list.check(address, familyOf(address));
}

const LOOPBACK = ['127.0.0.0/8', '0.0.0.0/8', '::1', '::'];
const PRIVATE = [
  ...['10.0.0.0/8', '100.64.0.0/10', '169.254.0.0/16', '172.16.0.0/12', '192.0.0.0/24', '192.168.0.0/16'],
  ...['198.18.0.0/15', '224.0.0.0/3', '::/96', '64:ff9b:1::/48', 'fc00::/7', 'fe80::/10', 'fec0::/10', 'ff00::/8'],
];

export function isLoopback(address: string): boolean {
  return isInRanges(address, LOOPBACK);
}

export function isOwnAddress(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((entries = []) => entries.map((entry) => entry.address));
  return isInRanges(address, [...LOOPBACK, ...own]);
}

export function isPrivateAddress(address: string): boolean {
  return isInRanges(address, PRIVATE) || isOwnAddress(address);
}
