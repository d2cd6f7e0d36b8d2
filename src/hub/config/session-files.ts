import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asObject, parseJson } from '../../../protocol/json.ts';
import { type LaunchConfig, launchConfigSchema } from '../../../protocol/launch-config.ts';
import { type Endpoints, type SessionSpec, sessionSpecSchema } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory, readText, resolveUserPath, writeAtomically } from '../../system/files.ts';
import type { SessionState } from '../sessions/session.ts';
import { type Addresses, authority, endpointsFor } from './endpoints.ts';
import { generateWorkerFile, modelSections } from './generate.ts';
import { checkJsonc } from './jsonc.ts';
import type { Keys } from './keys.ts';
import type { Library } from './library.ts';
import { MAX_CONFIG_BYTES, valueOrThrow } from './problems.ts';
import { recoverDirectory, replaceTogether } from './replace-directory.ts';
import { hubLaunchConfig } from './templates.ts';
import { checkWorkerFile, refreshManagedFields, WORKER_DEFAULT_TIMEOUT_MS, type WorkerFile } from './worker-file.ts';
import { setYamlValues } from './yaml-edit.ts';

/** Everything that one start of a worker needs. */
export type PreparedStart = {
  launch: LaunchConfig;
  configPath: string;
  endpoints: Endpoints;
  addresses: Addresses;
  usesMock: boolean;
  worker: WorkerFile['fields'];
  /** The session's spec, brought up to date from its saved file. */
  spec: SessionSpec;
};

export type SessionFilesOptions = { settings: Settings; library: Library; keys: Keys; addresses: Addresses };

/** The files under a session's `config/`. Once written they belong to the operator. */
export class SessionFiles {
  constructor(private readonly options: SessionFilesOptions) {}

  /** Refuses a spec that could not be started, and copies in the library files that it selects. */
  initialise(directory: string, spec: SessionSpec): void {
    const { settings, library } = this.options;
    const { launchConfig, workerConfig } = spec;
    if (launchConfig === undefined && workerConfig === undefined)
      return void modelSections(settings, spec, () => false);
    if (launchConfig === undefined || workerConfig === undefined) {
      throw new HubError('invalid_configuration', 'give both launchConfig and workerConfig, or neither');
    }
    const launch = library.getValid('launch', launchConfig);
    const worker = library.getValid('worker', workerConfig);
    const source = { launchConfig, workerConfig, launchRevision: launch.revision, workerRevision: worker.revision };
    replaceTogether(join(directory, 'config'), {
      'launch.jsonc': launch.text,
      'config.yaml': withWorkspace(
        worker.text,
        spec.workspace || savedWorkerIn(directory)?.worker?.environment?.workspace,
      ),
      'source.json': `${JSON.stringify(source, null, 2)}\n`,
    });
  }

  /** Writes the worker's file if there is none, and refreshes the fields that the hub manages. */
  prepare(session: SessionState, given: SessionSpec): PreparedStart {
    const { settings, addresses } = this.options;
    const spec = withHiddenValues(given, session.record.spec);
    const configPath = join(session.directory, 'config/config.yaml');
    recoverDirectory(dirname(configPath));
    if (!existsSync(configPath)) this.initialise(session.directory, spec);
    const launch = this.launchOf(session, spec);
    const endpoints = this.endpointsOf(session, launch);
    const text = readText(configPath, MAX_CONFIG_BYTES) ?? this.#generate(spec, launch);
    const file = valueOrThrow(configPath, checkWorkerFile(text));
    const mockAt = addresses.mock && authority(addresses.mock, this.#connectHost(launch));
    const refreshed = refreshManagedFields(file, {
      endpoints,
      directory: session.directory,
      toolsTimeoutMs: settings.toolRequests.timeoutMs,
      mock: mockAt ? { profile: settings.mock.profile, baseUrl: `http://${mockAt}` } : null,
    });
    if (refreshed !== null) writeAtomically(configPath, refreshed);
    const { launchConfig: _a, workerConfig: _b, ...unselected } = spec;
    return {
      ...{ launch, configPath, endpoints, addresses, worker: file.fields },
      usesMock: addresses.mock !== null && file.fields.driver_model === settings.mock.profile,
      spec: { ...unselected, ...selectionIn(session.directory), ...specFrom(file.fields) },
    };
  }

  /** The session's own launch file, or else the hub's launcher with the spec's launch-only fields. */
  launchOf(session: SessionState, spec: SessionSpec = session.record.spec): LaunchConfig {
    const directory = join(session.directory, 'config');
    const path = join(directory, 'launch.jsonc');
    const text = readText(path, MAX_CONFIG_BYTES);
    if (text === null) {
      const launch = withArguments(this.#defaultLaunch(session), spec.extraArgs ?? []);
      const worker = { ...launch.worker, threads: spec.threads ?? launch.worker.threads };
      return { ...launch, worker, env: spec.env ?? {} };
    }
    const launch = withArguments(valueOrThrow(path, checkJsonc(text, launchConfigSchema)), []);
    const absolute = (value: string): string => value && resolveUserPath(directory, value);
    return {
      ...launch,
      launcher: { ...launch.launcher, cwd: absolute(launch.launcher.cwd) },
      worker: { ...launch.worker, bin: absolute(launch.worker.bin) },
    };
  }

  endpointsOf(session: SessionState, launch: LaunchConfig = this.launchOf(session)): Endpoints {
    return this.endpointsUnder(launch, { id: session.id, token: session.record.token });
  }

  endpointsUnder(launch: LaunchConfig, session: { id: string; token: string }): Endpoints {
    const { addresses } = this.options;
    return endpointsFor(session, { addresses, connectHost: this.#connectHost(launch), overrides: launch.endpoints });
  }

  savedWorker(session: SessionState): WorkerFile['fields'] | undefined {
    return savedWorkerIn(session.directory);
  }

  /** How long the session's worker waits for a person. */
  confirmationTimeoutMs(session: SessionState): number {
    const atStart = session.record.process?.confirmationTimeoutMs;
    if (atStart) return atStart;
    const saved = this.savedWorker(session);
    return saved ? confirmationTimeoutOf(saved) : this.options.settings.worker.confirmationTimeoutMs;
  }

  /** A mistyped folder is refused here, while another spec can still correct it. */
  #generate(spec: SessionSpec, { launcher }: LaunchConfig): string {
    const { settings, keys } = this.options;
    if (launcher.kind === 'builtin' && spec.workspace && !isDirectory(spec.workspace)) {
      throw new HubError('start_failed', `the folder ${spec.workspace} does not exist`);
    }
    return generateWorkerFile(settings, spec, (name) => keys.has(name));
  }

  /** The built-in worker is never a silent substitute for the one that wrote an imported session's state. */
  #defaultLaunch({ record: { importedLaunch } }: SessionState): LaunchConfig {
    const launch = hubLaunchConfig(this.options.settings);
    if (!importedLaunch || launch.launcher.kind !== 'builtin') return launch;
    return { ...launch, launcher: importedLaunch.launcher, worker: { ...launch.worker, bin: importedLaunch.bin } };
  }

  #connectHost(launch: LaunchConfig): string {
    return launch.worker.connectHost || this.options.settings.worker.connectHost;
  }
}

/** `worker.args` are flags of the worker's own executable, which a template may not be running. */
function withArguments(launch: LaunchConfig, extra: string[]): LaunchConfig {
  const own = launch.launcher.kind === 'command' ? [] : launch.worker.args;
  return { ...launch, worker: { ...launch.worker, args: [...own, ...extra] } };
}

/** The API shows each value of `env` as `***`, so a spec that is read and sent back means the stored one. */
function withHiddenValues(spec: SessionSpec, stored: SessionSpec): SessionSpec {
  if (!spec.env) return spec;
  const env = Object.entries(spec.env).map(([name, value]) => [
    name,
    value === '***' ? (stored.env?.[name] ?? value) : value,
  ]);
  return { ...spec, env: Object.fromEntries(env) };
}

/** A library file that names no workspace takes the session's. */
function withWorkspace(text: string, workspace: string | undefined): string {
  const file = workspace ? checkWorkerFile(text).value : undefined;
  if (!workspace || !file || file.fields.worker?.environment?.workspace) return text;
  return setYamlValues(file.text, [[['worker', 'environment', 'workspace'], workspace]]);
}

/** The saved worker file's fields; `undefined` if there is none, or it cannot be read. */
export function savedWorkerIn(sessionDirectory: string): WorkerFile['fields'] | undefined {
  try {
    return checkWorkerFile(readText(join(sessionDirectory, 'config/config.yaml'), MAX_CONFIG_BYTES) ?? '').value
      ?.fields;
  } catch {
    return undefined;
  }
}

/** The library files that a session's own were copied from, as its `source.json` tells. */
export function selectionIn(sessionDirectory: string): SessionSpec {
  const source = parseJson(readText(join(sessionDirectory, 'config/source.json'), MAX_CONFIG_BYTES) ?? '');
  const { launchConfig, workerConfig } = asObject(source);
  const selection = sessionSpecSchema.safeParse({ launchConfig, workerConfig }).data;
  return selection?.launchConfig && selection.workerConfig ? { ...selection, env: {} } : {};
}

export function confirmationTimeoutOf(worker: WorkerFile['fields']): number {
  return worker.security?.confirmation?.timeout_ms ?? WORKER_DEFAULT_TIMEOUT_MS;
}

/** The spec fields that a saved file decides, leaving out any that it lacks or has wrong. */
function specFrom({
  providers,
  driver_model,
  modality_assist_model,
  acp,
  worker,
  persistence,
}: WorkerFile['fields']): SessionSpec {
  const found = {
    provider: driver_model,
    model: asObject(providers[driver_model ?? '']).model,
    modalityAssistProvider: modality_assist_model ?? null,
    acp,
    maxExchanges: worker?.max_exchanges,
    eventCapacity: worker?.event_capacity,
    autoCompactThreshold: worker?.auto_compact_threshold,
    maxAutoCompactions: worker?.max_auto_compactions,
    systemPromptFile: worker?.system_prompt_file,
    workspace: worker?.environment?.workspace,
    platform: worker?.environment?.platform,
    software: worker?.environment?.software,
    persistence: { enabled: persistence.enabled, readable: persistence.readable },
    restore: persistence.restore,
  };
  const valid = Object.entries(found).filter(
    ([key, value]) => value !== undefined && sessionSpecSchema.safeParse({ [key]: value }).success,
  );
  return Object.fromEntries(valid);
}
