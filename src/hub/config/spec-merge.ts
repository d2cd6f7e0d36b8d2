/** What a change of some fields means for a spec as a whole. */

import { hideInAddress } from '../../../protocol/secret-text.ts';
import type { SessionSpec, SpecChange } from '../../../protocol/session.ts';
import { HubError } from '../../system/errors.ts';
import { ASSISTANT_ENTRY, CUSTOM_ENTRY, usualAssistantOf } from './generate.ts';
import { withStoredSecrets } from './hidden-values.ts';
import { isSameValue } from './spec.ts';

/**
 * The fields that the sender means. One who sends every field of a spec that came from a file has read it back, and
 * means only those that differ; the file may have been edited since.
 */
export function meantFields(given: SpecChange, shown: SessionSpec): SpecChange {
  const fields = Object.entries(withStoredSecrets(given, shown)).filter(([, value]) => value !== undefined);
  const isFromFile = 'persistence' in shown && 'modalityAssistProvider' in shown;
  const isReadBack = isFromFile && Object.keys(shown).every((field) => given[field] !== undefined);
  return Object.fromEntries(fields.filter(([field, value]) => !isReadBack || !isSameValue(value, shown[field])));
}

function refuseUnclearAddress(current: SessionSpec, { provider, baseUrl, acp }: SpecChange): void {
  const isCustom = current.baseUrl && (current.provider ?? CUSTOM_ENTRY) === CUSTOM_ENTRY;
  if (isCustom && baseUrl === null && provider === undefined && !acp) {
    throw new HubError('invalid_session', 'without its baseUrl the session has no model server; name a provider');
  }
  const isNewProfile = provider && provider !== current.provider && provider !== CUSTOM_ENTRY;
  if (isNewProfile && baseUrl && baseUrl === current.baseUrl) {
    const risk = `the key of provider "${provider}" would go to the session's old address, ${hideInAddress(baseUrl)}`;
    throw new HubError('invalid_session', `${risk}; leave baseUrl out`);
  }
}

/** A mended path leaves the server, and so its API, as it is. */
function apiOfOtherServer(current: SessionSpec, baseUrl: string): string[] {
  return URL.parse(current.baseUrl ?? '')?.origin === URL.parse(baseUrl)?.origin ? [] : ['api'];
}

/** The fields that belonged to the model, server or agent which the change leaves. */
function outdatedFields(current: SessionSpec, { provider, baseUrl, acp }: SpecChange): string[] {
  if (acp) return current.acp ? [] : ['provider', 'baseUrl', 'api', 'model', 'modalityAssistProvider'];
  if (current.acp) return acp === null || provider || baseUrl ? ['acp', 'model', 'modalityAssistProvider'] : [];

  const assistant = current.modalityAssistProvider;
  const usual = usualAssistantOf(current.provider) === null ? null : ASSISTANT_ENTRY;
  const withDriver = assistant === usual ? ['modalityAssistProvider'] : [];
  // An address alone is a server of its own, which must not get the old one's key.
  if (baseUrl && !provider)
    return baseUrl === current.baseUrl ? [] : ['provider', ...apiOfOtherServer(current, baseUrl), ...withDriver];
  if (provider === undefined) return [];
  if (provider !== current.provider) return ['baseUrl', 'api', 'model', ...withDriver];
  return provider === CUSTOM_ENTRY ? [] : ['baseUrl'];
}

/** `null` takes a field out, except that it is a value of `modalityAssistProvider`. */
export function mergeSpec(current: SessionSpec, change: SpecChange): SessionSpec {
  refuseUnclearAddress(current, change);
  const outdated = outdatedFields(current, change);
  const kept = Object.fromEntries(Object.entries(current).filter(([field]) => !outdated.includes(field)));
  const merged: SpecChange = { ...kept, ...change };
  if (change.persistence) merged.persistence = { ...current.persistence, ...change.persistence };
  const isSet = ([field, value]: [string, unknown]): boolean => value !== null || field === 'modalityAssistProvider';
  return Object.fromEntries(Object.entries(merged).filter(isSet));
}
