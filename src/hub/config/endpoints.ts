import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import type { Endpoints } from '../../../protocol/session.ts';
import type { HostPort } from '../../../protocol/settings.ts';

/** Where the hub's listeners are really bound. */
export type Addresses = { main: HostPort; tools: HostPort; mock: HostPort | null };

/** `host:port` as a client dials it. A wildcard would mean "myself" to the client, so it becomes loopback. */
export function authority({ host, port }: HostPort, connectHost = ''): string {
  const reachable = connectHost || (host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host);
  return `${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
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
