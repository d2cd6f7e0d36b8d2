import { secretsInAddress } from '../../../protocol/secret-text.ts';
import { agentNamedBy, KNOWN_AGENTS, STORED_KEY_PREFIX } from '../../agents/known.ts';
import { seal } from '../../system/sealed.ts';
import type { Keys } from '../config/keys.ts';
import { variablesOf } from '../config/providers.ts';
import type { PreparedStart } from '../config/session-files.ts';
import { addressOfProvider } from '../config/spec.ts';

/** `wanted` names the variables that the worker's file refers to; `given` is what the hub adds to its environment. */
export type WorkerSecrets = { wanted: string[]; given: Record<string, string> };

/** A value that only the built-in worker has any use for. A `command` launcher may start another. */
export function forOwnWorker(value: string, { launch }: PreparedStart, token: string): string {
  return launch.launcher.kind === 'command' ? seal(value, token) : value;
}

/** A server may quote the address in an error. The built-in worker blots out every secret that the hub names. */
function addressSecrets(providers: unknown[], wrap: (secret: string) => string): Record<string, string> {
  const written = providers.flatMap((provider) => secretsInAddress(addressOfProvider(provider)));
  const decoded = written.map((secret) => new URLSearchParams(`key=${secret}`).get('key') ?? secret);
  const forms = [...new Set([...written, ...decoded])].filter((secret) => !secret.includes('\0'));
  return Object.fromEntries(forms.map((secret, index) => [`SIMPLEX_HUB_ADDRESS_SECRET_${index}`, wrap(secret)]));
}

/** Under other names, since an agent with a login of its own must not see them. The worker hands on the one that it needs. */
function secretsForAgent(command: string[], keys: Pick<Keys, 'pick'>): WorkerSecrets {
  const named = agentNamedBy(command);
  const stored = keys.pick((named ? [named] : KNOWN_AGENTS).flatMap(({ keyNames }) => keyNames));
  const given = Object.fromEntries(Object.entries(stored).map(([name, key]) => [STORED_KEY_PREFIX + name, key]));
  return { wanted: Object.keys(given), given };
}

export function secretsForWorker(start: PreparedStart, keys: Pick<Keys, 'pick'>, token: string): WorkerSecrets {
  const { worker, launch } = start;
  if (worker.acp) return secretsForAgent(worker.acp.command, keys);
  const providers = Object.values(worker.providers);
  const wanted = [...new Set(providers.flatMap(variablesOf))];
  const wrap = (secret: string): string => forOwnWorker(secret, start, token);
  const ofAddresses = launch.launcher.kind === 'simplex-worker' ? {} : addressSecrets(providers, wrap);
  return { wanted: [...wanted, ...Object.keys(ofAddresses)], given: { ...keys.pick(wanted), ...ofAddresses } };
}
