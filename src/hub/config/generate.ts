import { stringify } from 'yaml';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import type { SessionSpec } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { notOneOf } from './problems.ts';
import { type HasKey, profileForBaseUrl } from './providers.ts';
import { MARKERS } from './worker-file.ts';

/** The mock ends with its hub, and a run must outlast that. Other workers would retry its scripted failure too. */
const WAIT_FOR_NEXT_HUB = { max_attempts: 60, initial_backoff_ms: 250, max_backoff_ms: 2000 };

/** The entries of `providers` that are no profile's: for a base URL alone, and for the model that looks at images. */
export const CUSTOM_ENTRY = 'custom';
export const ASSISTANT_ENTRY = 'modality_assist';

function profileNamed({ providerProfiles }: Settings, field: string, name: string): JsonObject {
  const profile = Object.hasOwn(providerProfiles, name) ? providerProfiles[name] : undefined;
  if (!profile) throw new HubError('invalid_session', notOneOf(field, name, Object.keys(providerProfiles)));
  return profile;
}

/** A spec that was read back from a generated file names that file's `entry`, which is no profile. */
function profileIn<Name>({ providerProfiles }: Settings, name: Name, entry: string): Name | undefined {
  return name === entry && !Object.hasOwn(providerProfiles, entry) ? undefined : name;
}

/** The scripted model has no address unless this hub serves it. */
export function refuseAbsentMock({ mock, providerProfiles }: Settings, name: string, spec: SessionSpec): void {
  if (name !== mock.profile || mock.enabled || spec.baseUrl) return;
  if (asObject(providerProfiles[name]?.endpoint).base_url) return;
  throw new HubError('invalid_session', `provider "${name}" needs the hub to be started with --mock`);
}

/** The name and content of the driver's entry in `providers`. */
export function driverFor(settings: Settings, spec: SessionSpec, hasKey: HasKey): [string, JsonObject] {
  const { mock, providerProfiles } = settings;
  const api = spec.api && { api: spec.api };
  if (spec.baseUrl && !profileIn(settings, spec.provider, CUSTOM_ENTRY)) {
    if (!spec.model) throw new HubError('invalid_session', 'a base URL needs a model name');
    return [CUSTOM_ENTRY, { ...profileForBaseUrl(spec.baseUrl, hasKey), ...api, model: spec.model }];
  }
  const name = spec.provider || (mock.enabled ? mock.profile : (Object.keys(providerProfiles)[0] ?? ''));
  const profile: JsonObject = {
    ...profileNamed(settings, 'provider', name),
    ...api,
    ...(spec.model && { model: spec.model }),
  };
  if (!profile.model) {
    const advice = `name one; "simplex-hub models --provider ${name}" lists them`;
    throw new HubError('invalid_session', `provider "${name}" has no default model: ${advice}`);
  }
  const endpoint = { ...asObject(providerProfiles[name]?.endpoint), ...(spec.baseUrl && { base_url: spec.baseUrl }) };
  refuseAbsentMock(settings, name, spec);
  const retry = ['builtin', 'kubernetes'].includes(settings.launcher.kind) ? WAIT_FOR_NEXT_HUB : { max_attempts: 0 };
  return [name, { ...profile, endpoint, ...(name === mock.profile && { retry: profile.retry ?? retry }) }];
}

export function usualAssistantOf(driver: string | undefined): string | null {
  return driver === 'deepseek' ? driver : null;
}

/** An entry of its own, so that the driver's model override does not reach it. */
export function assistantFor(settings: Settings, spec: SessionSpec, driver: string): JsonObject | null {
  const named = profileIn(settings, spec.modalityAssistProvider, ASSISTANT_ENTRY);
  const assistant = named === undefined ? usualAssistantOf(driver) : named;
  if (assistant === null) return null;
  if (assistant === settings.mock.profile) {
    throw new HubError('invalid_session', 'modalityAssistProvider cannot be the mock');
  }
  const profile = profileNamed(settings, 'modalityAssistProvider', assistant);
  if (!profile.model) {
    const advice = `give it one in the setting providerProfiles.${assistant}.model`;
    throw new HubError('invalid_session', `modalityAssistProvider "${assistant}" has no model: ${advice}`);
  }
  return { plugin: assistant, ...profile };
}

/** Refuses a spec of which some field could only be ignored. */
export function refuseContradictions({ mock }: Settings, spec: SessionSpec): void {
  const ofModel = (['provider', 'baseUrl', 'api', 'modalityAssistProvider'] as const).filter((field) => spec[field]);
  if (spec.acp && ofModel.length > 0) {
    const why = 'acp runs an agent that reaches its model by itself';
    throw new HubError(
      'invalid_session',
      `${why}, so it cannot go with ${ofModel.join(' or ')}; give one or the other`,
    );
  }
  if (spec.provider === mock.profile && spec.baseUrl) {
    const why = `provider "${mock.profile}" is the hub's own scripted model`;
    throw new HubError('invalid_session', `${why}, so it cannot go with baseUrl; give one or the other`);
  }
}

/** Throws if the spec names a provider or model that cannot be used. */
export function modelSections(settings: Settings, spec: SessionSpec, hasKey: HasKey): JsonObject {
  refuseContradictions(settings, spec);
  if (spec.acp) return { acp: { ...spec.acp, ...(spec.model && { model: spec.model }) } };
  const [name, driver] = driverFor(settings, spec, hasKey);
  const assistant = assistantFor(settings, spec, name);
  if (assistant === null) return { providers: { [name]: driver }, driver_model: name };
  return {
    providers: { [name]: driver, [ASSISTANT_ENTRY]: assistant },
    driver_model: name,
    modality_assist_model: ASSISTANT_ENTRY,
  };
}

/** All of a worker file but its model. */
export function settingSections(settings: Settings, spec: SessionSpec): JsonObject {
  const { worker, toolRequests } = settings;
  const noExtensions = { directories: [], enable: [] };
  return {
    client: {
      endpoint: MARKERS.events,
      payload_capacity: worker.payloadCapacity,
      signal_capacity: worker.signalCapacity,
      transport: {
        write_capacity: worker.writeCapacity,
        initial_backoff_ms: worker.initialBackoffMs,
        max_backoff_ms: worker.maxBackoffMs,
        idle_timeout_seconds: worker.idleTimeoutSeconds,
      },
    },
    security: { confirmation: { endpoint: MARKERS.confirm, timeout_ms: worker.confirmationTimeoutMs } },
    ...(worker.hubRemoteCall && { hub_remote_call: { endpoint: MARKERS.tools, timeout_ms: toolRequests.timeoutMs } }),
    worker: {
      max_exchanges: spec.maxExchanges ?? worker.maxExchanges,
      auto_compact_threshold: spec.autoCompactThreshold ?? worker.autoCompactThreshold,
      max_auto_compactions: spec.maxAutoCompactions ?? worker.maxAutoCompactions,
      event_capacity: spec.eventCapacity ?? worker.eventCapacity,
      system_prompt_file: spec.systemPromptFile ?? worker.systemPromptFile,
      environment: {
        workspace: spec.workspace ?? worker.environment.workspace,
        platform: spec.platform ?? worker.environment.platform,
        software: spec.software ?? worker.environment.software,
      },
    },
    persistence: {
      ...worker.persistence,
      ...spec.persistence,
      directory: MARKERS.directory,
      state: 'state',
      memory: 'memory',
      memory_retention: { max_archives: worker.memoryRetention.maxArchives },
      format: 'json',
      restore: spec.restore ?? 'if_present',
      save: { on_step_finished: true, on_run_finished: true, on_shutdown: true },
    },
    plugins: { providers: { directories: [] }, extensions: { tools: noExtensions, loop_hooks: noExtensions } },
  };
}

/** A complete worker file from the hub's settings and a session's spec, with markers for the managed fields. */
export function generateWorkerFile(settings: Settings, spec: SessionSpec, hasKey: HasKey): string {
  const file = { ...modelSections(settings, spec, hasKey), ...settingSections(settings, spec) };
  const header = [
    '# Edit this file while the worker is stopped. At each start the hub rewrites only the three',
    "# endpoints, persistence.directory and the mock provider's address. ${NAME} in a key or header",
    "# is read from the worker's environment.",
  ];
  return `${header.join('\n')}\n${stringify(file, { aliasDuplicateObjects: false, lineWidth: 0 })}`;
}
