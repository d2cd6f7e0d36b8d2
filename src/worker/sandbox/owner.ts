/** What a sandbox is told by its worker and by that worker's hub. */
import { SANDBOX_VARIABLE, type SandboxSettings, sandboxSettingsSchema } from '../../../protocol/confinement.ts';
import { parseJson } from '../../../protocol/json.ts';
import { registeredHubPorts } from '../../system/hub-registry.ts';
import { destinationOf } from './network/addresses.ts';
import type { HubAddresses } from './network/gate.ts';

type Endpoint = { endpoint: string };

/** What a sandbox needs of a worker's settings. */
export type SandboxOwner = {
  paths: Record<'config' | 'workspace' | 'state', string>;
  /** Another workspace, whose package cache it shares. */
  cacheOf?: string;
  client: Endpoint;
  security: { confirmation?: Endpoint | null };
  hub_remote_call?: Endpoint | null;
};

export function readSandboxSettings(): SandboxSettings {
  const { data } = sandboxSettingsSchema.safeParse(parseJson(process.env[SANDBOX_VARIABLE] || '{}'));
  if (!data) throw new Error(`${SANDBOX_VARIABLE} must be a JSON object of lists: private, ports, read, write and env`);
  return data;
}

export function hubsOf({ client, security, hub_remote_call }: SandboxOwner, { ports }: SandboxSettings): HubAddresses {
  const urls = [client.endpoint, security.confirmation?.endpoint, hub_remote_call?.endpoint];
  return {
    ports: [...ports, ...registeredHubPorts()],
    endpoints: urls.flatMap((url) => destinationOf(URL.parse(url ?? '')) ?? []),
  };
}
