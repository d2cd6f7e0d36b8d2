import type { HostPort } from '../../../../protocol/settings.ts';
import type { PreparedStart } from '../../config/session-files.ts';
import { optionIn } from './command.ts';

/** Network modes in which loopback may be the host's, or may be forwarded to it. */
const SHARED_NETWORK = /^(host$|container:|ns:|slirp4netns:|pasta:)/;

export function isLoopbackHost(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|\[?::1\]?)$/.test(host);
}

/**
 * What must change before a worker on a network of its own can connect to this hub. A route with an `endpoints`
 * override is the operator's business.
 */
export function changesToBeReached(start: PreparedStart, platform: NodeJS.Platform, connectHost: string): string[] {
  const { main, tools, mock } = start.addresses;
  const isUsed = { events: true, confirm: start.worker.security?.confirmation, tools: start.worker.hub_remote_call };
  const routes = (['events', 'confirm', 'tools'] as const).filter(
    (each) => isUsed[each] && !start.launch.endpoints[each],
  );
  // Elsewhere the engine runs in a virtual machine, which forwards its name for the host to the host's loopback.
  const isHidden = (listener: HostPort): boolean => platform === 'linux' && isLoopbackHost(listener.host);

  const changes: string[] = [];
  const mustMoveMain = routes.some((route) => route !== 'tools') && isHidden(main);
  if (mustMoveMain) changes.push(`start the hub with --listen 0.0.0.0:${main.port}`);
  if (routes.includes('tools') && isHidden(tools)) {
    if (!mustMoveMain || tools.host !== main.host) changes.push('set toolRequests.host to "0.0.0.0"');
  }
  if (start.usesMock && mock && routes.includes('events') && isHidden(mock))
    changes.push('set mock.listen to "0.0.0.0:0"');
  if (routes.some((route) => isLoopbackHost(new URL(start.endpoints[route]).hostname))) {
    changes.push(`set worker.connectHost to ${connectHost}`);
  }
  return changes;
}

/** Why a container on a network of its own could never connect to this hub, and what to change; `null` if it could. */
export function unreachableFromContainer(
  argv: string[],
  start: PreparedStart,
  platform: NodeJS.Platform,
): string | null {
  if (SHARED_NETWORK.test(optionIn(argv, '--network') ?? optionIn(argv, '--net') ?? '')) return null;
  const changes = changesToBeReached(start, platform, 'the address of this host on the bridge, such as "172.17.0.1"');
  if (changes.length === 0) return null;
  return `a container on a bridge network cannot reach this hub over loopback: ${changes.join(', and ')}. Or run the container with "--network", "host" and no worker.connectHost`;
}
