/** The fewest edits that bring a saved worker file in line with a changed spec. */
import { asObject, asString } from '../../../protocol/json.ts';
import { ANY_SERVER_KEY } from '../../../protocol/server-key.ts';
import type { SessionSpec, SpecChange } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import {
  ASSISTANT_ENTRY,
  assistantFor,
  CUSTOM_ENTRY,
  driverFor,
  refuseContradictions,
  settingSections,
} from './generate.ts';
import type { Path } from './problems.ts';
import { type HasKey, profileForBaseUrl } from './providers.ts';
import { addressOfProvider, DRIVER_FIELDS, PLAIN_FIELDS } from './spec.ts';
import type { WorkerFields } from './worker-file.ts';
import { valueAt, type YamlChange } from './yaml-edit.ts';

export type SpecTransition = {
  settings: Settings;
  hasKey: HasKey;
  file: WorkerFields;
  before: SessionSpec;
  change: SpecChange;
  after: SessionSpec;
};

/** Whether the name means an entry of the file rather than a profile. A library file's entries come first. */
function isOwnEntry({ settings, file, before }: SpecTransition, name: string): boolean {
  const isProfile = Object.hasOwn(settings.providerProfiles, name);
  return Object.hasOwn(file.providers, name) && (!isProfile || before.workerConfig !== undefined);
}

function agentEdits({ after: { acp, model } }: SpecTransition): YamlChange[] {
  return [
    [['acp', 'command'], acp?.command],
    [['acp', 'model'], model || null],
    [['acp', 'plan'], acp?.plan || null],
    [['driver_model'], null],
    [['modality_assist_model'], null],
  ];
}

/** A profile that was given another address gets its own back. */
function restoredAddress({ settings, before, after }: SpecTransition): YamlChange[] {
  const { provider = '', baseUrl } = before;
  const isKept = after.provider === provider && after.baseUrl !== undefined;
  if (!baseUrl || isKept || !Object.hasOwn(settings.providerProfiles, provider)) return [];
  return [[['providers', provider, 'endpoint'], settings.providerProfiles[provider]?.endpoint ?? null]];
}

/** A key or header stays only while the server is the same. */
function customAddress(entry: unknown, fresh: unknown): YamlChange[] {
  const path = ['providers', CUSTOM_ENTRY, 'endpoint'];
  const address = addressOfProvider(fresh);
  const isSameServer = URL.parse(addressOfProvider(entry))?.origin === new URL(address).origin;
  if (!isSameServer) return [[path, valueAt(fresh, ['endpoint'])]];
  const isKeyless = valueAt(entry, ['endpoint', 'auth', 'scheme']) === 'none';
  const sharesKey = valueAt(entry, ['endpoint', 'auth', 'api_key']) === `\${${ANY_SERVER_KEY}}`;
  const isKeyed = valueAt(fresh, ['endpoint', 'auth', 'scheme']) !== 'none';
  // The server may have been given a key of its own since.
  const auth: YamlChange[] =
    isKeyless || (sharesKey && isKeyed) ? [[[...path, 'auth'], valueAt(fresh, ['endpoint', 'auth'])]] : [];
  return [[[...path, 'base_url'], address], ...auth];
}

/** For a bare address that was given before there was a key for it. */
export function editsForLateKey({ providers, driver_model }: WorkerFields, hasKey: HasKey): YamlChange[] {
  const auth = ['endpoint', 'auth'];
  const entry = providers[CUSTOM_ENTRY];
  const address = addressOfProvider(entry);
  const isKeyless = valueAt(entry, [...auth, 'scheme']) === 'none';
  if (driver_model !== CUSTOM_ENTRY || !isKeyless || !URL.canParse(address)) return [];
  const fresh = profileForBaseUrl(address, hasKey);
  if (valueAt(fresh, [...auth, 'scheme']) === 'none') return [];
  return [[['providers', CUSTOM_ENTRY, ...auth], valueAt(fresh, auth)]];
}

/** The driver's name, and the edits to its entry. An entry that is already there keeps all else. */
function entryEdits(transition: SpecTransition): [string, YamlChange[]] {
  const { settings, hasKey, file, change, after } = transition;
  const { provider = '' } = after;
  const isNewServer = provider === CUSTOM_ENTRY && change.baseUrl;
  const isOwn = isOwnEntry(transition, provider) && !isNewServer;
  // A profile without a model of its own goes back to the one that the session last used with it.
  const lastModel = asString(asObject(file.providers[provider]).model);
  const hasDefault = Boolean(asObject(settings.providerProfiles[provider]).model);
  const wanted = after.model || hasDefault || provider === CUSTOM_ENTRY ? after : { ...after, model: lastModel };
  const [name, fresh] = isOwn ? [provider, undefined] : driverFor(settings, wanted, hasKey);
  if (!Object.hasOwn(file.providers, name)) return [name, [[['providers', name], fresh]]];

  const entry = asObject(file.providers[name]);
  if (isOwn && !after.model && name === file.driver_model) {
    throw new HubError('invalid_session', `provider "${name}" has no model to go back to; name one`);
  }
  const edits: YamlChange[] = [[['providers', name, 'model'], after.model || (fresh ?? entry).model]];
  if ('api' in change || change.baseUrl) edits.push([['providers', name, 'api'], after.api ?? fresh?.api ?? null]);
  if (!change.baseUrl) return [name, edits];
  if (name === CUSTOM_ENTRY) return [name, [...edits, ...customAddress(entry, fresh)]];
  return [name, [...edits, [['providers', name, 'endpoint', 'base_url'], change.baseUrl]]];
}

function assistantEdits(transition: SpecTransition, driver: string): YamlChange[] {
  const { settings, before, after } = transition;
  const named = after.modalityAssistProvider;
  if (named === before.modalityAssistProvider) return [];
  if (named && isOwnEntry(transition, named)) return [[['modality_assist_model'], named]];
  const entry = assistantFor(settings, after, driver);
  if (entry === null) return [[['modality_assist_model'], null]];
  return [
    [['providers', ASSISTANT_ENTRY], entry],
    [['modality_assist_model'], ASSISTANT_ENTRY],
  ];
}

function modelEdits(transition: SpecTransition): YamlChange[] {
  const { settings, file, change, after } = transition;
  refuseContradictions(settings, after);
  if (!DRIVER_FIELDS.some((field) => field in change)) return assistantEdits(transition, file.driver_model ?? '');
  if (after.acp) return [...restoredAddress(transition), ...agentEdits(transition)];
  const [name, edits] = entryEdits(transition);
  const roles: YamlChange[] = [[['acp'], null], [['driver_model'], name], ...assistantEdits(transition, name)];
  return [...restoredAddress(transition), ...edits, ...roles];
}

/** A field that was taken out gets the value that a new session would. */
function plainEdits({ settings, change, after }: SpecTransition): YamlChange[] {
  const paths: Path[] = Object.entries(PLAIN_FIELDS).flatMap(([field, path]) => (field in change ? [path] : []));
  const saving = change.persistence === null ? ['enabled', 'readable'] : Object.keys(change.persistence ?? {});
  paths.push(...saving.map((key) => ['persistence', key]));
  const fresh = settingSections(settings, after);
  return paths.map((path) => [path, valueAt(fresh, path)]);
}

export function editsForSpec(transition: SpecTransition): YamlChange[] {
  const touchesModel = [...DRIVER_FIELDS, 'modalityAssistProvider'].some((field) => field in transition.change);
  return [...(touchesModel ? modelEdits(transition) : []), ...plainEdits(transition)];
}
