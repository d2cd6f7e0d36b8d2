/** A template shows a profile's secrets as `***`, and a session that is made from it gets them from the settings. */
import { asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import { HIDDEN_VALUE, hideInAddress, secretsInAddress } from '../../../protocol/secret-text.ts';
import { HubError } from '../../system/errors.ts';
import type { Path } from './problems.ts';
import type { ProviderProfiles } from './providers.ts';
import { addressOfProvider } from './spec.ts';
import type { WorkerFile } from './worker-file.ts';
import { setYamlValues, valueAt, type YamlChange } from './yaml-edit.ts';

const ADDRESS_PATH: Path = ['endpoint', 'base_url'];
const SECRET_HEADER = /auth|key|token|secret|cookie/i;

/** Where a provider's entry may hold a key that is written out. */
function keyPathsOf(provider: unknown): Path[] {
  const headers = Object.keys(asObject(valueAt(provider, ['endpoint', 'extra_headers'])));
  const secretHeaders = headers.filter((name) => SECRET_HEADER.test(name));
  return [['endpoint', 'auth', 'api_key'], ...secretHeaders.map((name) => ['endpoint', 'extra_headers', name])];
}

export function hideInProfiles(profiles: ProviderProfiles): ProviderProfiles {
  const hidden = structuredClone(profiles);
  for (const profile of Object.values(hidden)) {
    const set = (path: Path, value: string): void => {
      asObject(valueAt(profile, path.slice(0, -1)))[String(path.at(-1))] = value;
    };
    const address = addressOfProvider(profile);
    if (address) set(ADDRESS_PATH, hideInAddress(address));
    for (const path of keyPathsOf(profile)) {
      const value = asString(valueAt(profile, path));
      if (value && !value.includes('${')) set(path, HIDDEN_VALUE);
    }
  }
  return hidden;
}

/** Only a profile of the same server, so that no key goes to another. */
function profileBehind(name: string, entry: unknown, profiles: ProviderProfiles): JsonObject | undefined {
  const address = addressOfProvider(entry);
  const isSameServer = (profile: JsonObject): boolean => hideInAddress(addressOfProvider(profile)) === address;
  const named = profiles[name];
  if (named && isSameServer(named)) return named;
  const others = address ? Object.values(profiles).filter(isSameServer) : [];
  return others.length === 1 ? others[0] : undefined;
}

/** The text of a library's worker file as a session gets it. */
export function withProfileSecrets({ text, fields }: WorkerFile, profiles: ProviderProfiles): string {
  const changes = Object.entries(fields.providers).flatMap(([name, entry]) => {
    const paths = keyPathsOf(entry).filter((path) => valueAt(entry, path) === HIDDEN_VALUE);
    if (secretsInAddress(addressOfProvider(entry)).includes(HIDDEN_VALUE)) paths.push(ADDRESS_PATH);
    return paths.map((path): YamlChange => {
      const value = valueAt(profileBehind(name, entry, profiles), path);
      if (value !== undefined) return [['providers', name, ...path], value];
      const what = `providers.${name}.${path.join('.')} holds ${HIDDEN_VALUE}, and no profile has that address`;
      throw new HubError('invalid_configuration', `${what}; write the secret out in the worker configuration`);
    });
  });
  return changes.length === 0 ? text : setYamlValues(text, changes);
}
