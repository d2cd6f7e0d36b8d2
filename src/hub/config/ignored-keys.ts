import type { z } from 'zod';
import { isObject } from '../../../protocol/json.ts';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import { providerSchema } from '../../model-api/core/provider-settings.ts';
import type { ProviderProfiles } from './providers.ts';
import { keysIgnoredBy } from './unknown-keys.ts';

type Kind = LaunchConfig['launcher']['kind'];
type Launch = { launcher: LaunchConfig['launcher']; worker: { bin: string } };

/**
 * Refuses each key that the launcher's kind would ignore. The original hub writes every key, so an empty one passes, and
 * so does `worker.bin` under `command`, where it is what `{worker_bin}` stands for.
 */
export function refuseIgnoredKeys({ launcher, worker }: Launch, context: z.RefinementCtx): void {
  const only = (key: string, value: string | string[], ...kinds: [Kind, ...Kind[]]): void => {
    if (value.length === 0 || kinds.includes(launcher.kind)) return;
    const message = `has no effect under the kind "${launcher.kind}"; remove it, or set launcher.kind to "${kinds[0]}"`;
    context.addIssue({ code: 'custom', path: key.split('.'), message });
  };
  only('launcher.command', launcher.command, 'command');
  only('launcher.cwd', launcher.cwd, 'command');
  only('launcher.dockerManagementEnv', launcher.dockerManagementEnv, 'command');
  only('launcher.pidFile', launcher.pidFile, 'command', 'simplex-worker', 'builtin');
  only('worker.bin', worker.bin, 'simplex-worker', 'command');
}

/** A slip in a profile's address would send the prompt to its default one. Another worker may know more keys. */
export function refuseIgnoredInProfiles(profiles: ProviderProfiles, context: z.RefinementCtx): void {
  for (const [name, profile] of Object.entries(profiles)) {
    const at = ['providerProfiles', name];
    for (const { path, message } of keysIgnoredBy(providerSchema, profile, at)) {
      context.addIssue({ code: 'custom', path, message: message.replace(/ ".*?"(?=;|$)/, '') });
    }
    const { endpoint = {} } = profile;
    if (isObject(endpoint)) continue;
    context.addIssue({
      code: 'custom',
      path: [...at, 'endpoint'],
      message: 'must be an object, as in {"base_url": "..."}',
    });
  }
}
