/** How a session's spec and its worker file correspond. */

import { asObject, asString } from '../../../protocol/json.ts';
import { type SessionSpec, sessionSpecSchema } from '../../../protocol/session.ts';
import { withoutEndSlashes } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { CUSTOM_ENTRY } from './generate.ts';
import type { Path } from './problems.ts';
import type { WorkerFields } from './worker-file.ts';
import { valueAt } from './yaml-edit.ts';

/** The fields that stand for one key of the file each. */
export const PLAIN_FIELDS: Record<string, Path> = {
  maxExchanges: ['worker', 'max_exchanges'],
  eventCapacity: ['worker', 'event_capacity'],
  autoCompactThreshold: ['worker', 'auto_compact_threshold'],
  maxAutoCompactions: ['worker', 'max_auto_compactions'],
  systemPromptFile: ['worker', 'system_prompt_file'],
  workspace: ['worker', 'environment', 'workspace'],
  platform: ['worker', 'environment', 'platform'],
  software: ['worker', 'environment', 'software'],
  restore: ['persistence', 'restore'],
};
/** Together they say who answers. */
export const DRIVER_FIELDS = ['provider', 'model', 'baseUrl', 'api', 'acp'] as const;
/** They shape the worker's process, and are in no worker file. */
export const PROCESS_FIELDS = ['threads', 'env', 'extraArgs'] as const;
const FILE_FIELDS = [...DRIVER_FIELDS, 'modalityAssistProvider', 'persistence', ...Object.keys(PLAIN_FIELDS)];

export function addressOfProvider(provider: unknown): string {
  return asString(asObject(asObject(provider).endpoint).base_url);
}

function driverOf({ acp, providers, driver_model: name = '' }: WorkerFields, given: SessionSpec): object {
  if (acp) return { acp: { command: acp.command, ...(acp.plan === true && { plan: true }) }, model: acp.model };
  const address = addressOfProvider(providers[name]);
  const isAsGiven = given.baseUrl === address || (!!given.baseUrl && withoutEndSlashes(given.baseUrl) === address);
  // Any other address is the provider's own.
  const ownAddress = name === CUSTOM_ENTRY ? address : undefined;
  const { model, api } = asObject(providers[name]);
  return { provider: name, model, api, baseUrl: isAsGiven ? given.baseUrl : ownAddress };
}

/** The spec with what the file says in every field that a file decides, leaving out any that it lacks or has wrong. */
export function specOfFile(given: SessionSpec, file: WorkerFields): SessionSpec {
  const { enabled, readable } = file.persistence;
  const found = Object.entries({
    ...driverOf(file, given),
    modalityAssistProvider: file.modality_assist_model ?? null,
    persistence: { enabled, readable },
    ...Object.fromEntries(Object.entries(PLAIN_FIELDS).map(([field, path]) => [field, valueAt(file, path)])),
  });
  const valid = found.filter(
    ([field, value]) => value !== undefined && sessionSpecSchema.safeParse({ [field]: value }).success,
  );
  const others = Object.entries(given).filter(([field]) => !FILE_FIELDS.includes(field));
  // The file names the checkout, and the spec the repository that it was made from.
  const repository = given.checkout && given.workspace ? [['workspace', given.workspace]] : [];
  return Object.fromEntries([...others, ...valid, ...repository]);
}

/** An empty list or environment says no more than a field that is left out. */
export function isSameValue(one: unknown, other: unknown): boolean {
  return Bun.deepEquals(one, other) || (isBlank(one) && isBlank(other));
}

function isBlank(value: unknown): boolean {
  if (typeof value === 'object') return Object.keys(value ?? {}).length === 0;
  return value === undefined || value === '';
}

/** Refuses fields that a pair of library files would overrule. */
export function refuseOverruled(spec: SessionSpec, file: WorkerFields): void {
  const decided = specOfFile(spec, file);
  const wanted: SessionSpec = { ...spec, persistence: { ...decided.persistence, ...spec.persistence } };
  const differs = (field: string): boolean => !isBlank(wanted[field]) && !isSameValue(wanted[field], decided[field]);
  const ofWorker = FILE_FIELDS.filter(differs);
  if (ofWorker.length > 0) {
    const what = `${ofWorker.join(', ')} would be ignored, because the worker configuration "${spec.workerConfig}" decides`;
    throw new HubError('invalid_session', `${what}; leave that out, and change it afterwards with session.update`);
  }
  const ofLaunch = PROCESS_FIELDS.filter((field) => !isBlank(spec[field]));
  if (ofLaunch.length > 0) {
    const what = `${ofLaunch.join(', ')} would be ignored, because the launch configuration "${spec.launchConfig}" decides`;
    throw new HubError('invalid_session', `${what}; set it there`);
  }
}
