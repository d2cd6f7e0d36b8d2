/** Which provider entry a choice stands for. A trial must go where the session would, or it gives a key to a stranger. */
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import type { ModelApiName } from '../../../protocol/model-use.ts';
import { hideInAddress } from '../../../protocol/secret-text.ts';
import { serverKeyName } from '../../../protocol/server-key.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { driverFor, refuseContradictions } from './generate.ts';
import { type HasKey, variablesOf } from './providers.ts';
import type { WorkerFields } from './worker-file.ts';

/** `key` stands in for the one that the hub has, and is not kept. */
export type ModelChoice = { provider?: string; baseUrl?: string; api?: ModelApiName; model?: string; key?: string };

/** The session for which the choice is made. */
export type TrialSession = { spec: SessionSpec; file: WorkerFields | undefined; env: Record<string, string> };

/** The entry of the session's own file that a change to this choice would keep. */
function keptEntry({ spec, file }: TrialSession, { provider, baseUrl, key }: ModelChoice): string | undefined {
  if (!file) return undefined;
  if (baseUrl) {
    const name = baseUrl === spec.baseUrl ? file.driver_model : undefined;
    const getsFirstKey = key && variablesOf(file.providers[name ?? '']).length === 0;
    return getsFirstKey ? undefined : name;
  }
  const leavesAddress = spec.baseUrl && spec.provider === provider;
  return provider && Object.hasOwn(file.providers, provider) && !leavesAddress ? provider : undefined;
}

export function entryToTry(
  settings: Settings,
  hasKey: HasKey,
  given: ModelChoice,
  session?: TrialSession,
): [string, JsonObject] {
  // An operator is shown the session's address without its secrets.
  const own = session?.spec.baseUrl;
  const choice = own && given.baseUrl === hideInAddress(own) ? { ...given, baseUrl: own } : given;
  const { key, ...spec } = choice;
  refuseContradictions(settings, spec);
  const kept = session && keptEntry(session, choice);
  if (kept) {
    const entry = asObject(session.file?.providers[kept]);
    return [
      kept,
      { ...entry, model: spec.model || entry.model, api: spec.api ?? (spec.baseUrl ? undefined : entry.api) },
    ];
  }
  const typedFor = key && spec.baseUrl && serverKeyName(spec.baseUrl);
  return driverFor(settings, spec, (name) => name === typedFor || hasKey(name));
}
