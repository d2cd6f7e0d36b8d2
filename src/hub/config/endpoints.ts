import { networkInterfaces } from 'node:os';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import type { Endpoints } from '../../../protocol/session.ts';
import type { HostPort, Settings } from '../../../protocol/settings.ts';

/** Where the hub's listeners are really bound. */
export type Addresses = { main: HostPort; tools: HostPort; mock: HostPort | null };

/** `host:port` as a client dials it. A wildcard would mean "myself" to the client, so it becomes loopback. */
export function authority({ host, port }: HostPort, connectHost = ''): string {
  const reachable = connectHost || (host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host);
  return `${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}

/** `""` leaves it to the listener's own address. No pod reaches loopback, so it gets this machine's first other one. */
export function connectHostFor(launch: LaunchConfig, { worker, listen }: Settings): string {
  const given = launch.worker.connectHost || worker.connectHost;
  if (given || launch.launcher.kind !== 'kubernetes' || !['0.0.0.0', '::'].includes(listen.host)) return given;
  const addresses = Object.values(networkInterfaces()).flatMap((each) => each ?? []);
  return addresses.find(({ internal, family }) => !internal && family === 'IPv4')?.address ?? '';
}

export function endpointsFor(
  session: { id: string; token: string },
  via: { addresses: Addresses; connectHost: string; overrides: LaunchConfig['endpoints'] },
): Endpoints {
  const url = (route: keyof Endpoints, listener: HostPort): string => {
    const base = via.overrides[route]?.replace(/\/+$/, '') ?? `ws://${authority(listener, via.connectHost)}`;
    return `${base}/agent/${session.id}/${route}?token=${encodeURIComponent(session.token)}`;
  };
  const { main, tools } = via.addresses;
  return { events: url('events', main), confirm: url('confirm', main), tools: url('tools', tools) };
}
