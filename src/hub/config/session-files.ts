import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxSettings } from '../../../protocol/confinement.ts';
import { asObject } from '../../../protocol/json.ts';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import type { Endpoints, SessionSpec, SpecChange } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { checkoutWorkspace } from '../sessions/checkout-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { type Addresses, authority, connectHostFor, endpointsFor } from './endpoints.ts';
import { generateWorkerFile, modelSections, refuseAbsentMock } from './generate.ts';
import type { Keys } from './keys.ts';
import type { Library } from './library.ts';
import { copyFromLibrary, type Selection, withWorkspace } from './library-copy.ts';
import { valueOrThrow } from './problems.ts';
import { refuseLoginInAddress } from './providers.ts';
import { recoverDirectory } from './replace-directory.ts';
import { sandboxSettingsOf } from './sandbox.ts';
import {
  configFolderOf,
  LAUNCH_FILE,
  readLaunchFile,
  readWorkerFile,
  savedWorkerIn,
  selectionIn,
  WORKER_FILE,
  workerFilePath,
  writeSaved,
} from './saved-files.ts';
import { addressOfProvider, isSameValue, PROCESS_FIELDS, refuseOverruled, specOfFile } from './spec.ts';
import { editsForLateKey, editsForSpec } from './spec-edits.ts';
import { mergeSpec } from './spec-merge.ts';
import { hubLaunchConfig } from './templates.ts';
import {
  checkWorkerFile,
  refreshManagedFields,
  WORKER_DEFAULT_TIMEOUT_MS,
  type WorkerFields,
  type WorkerFile,
} from './worker-file.ts';
import { holdsValue, setYamlValues, type YamlChange } from './yaml-edit.ts';

/** `namedWorkspace` is the absolute folder that the worker file names, or will. */
export type Placement = { launch: LaunchConfig; namedWorkspace: string | null };

/** Everything that one start of a worker needs. */
export type PreparedStart = Placement & {
  configPath: string;
  endpoints: Endpoints;
  addresses: Addresses;
  sandbox: SandboxSettings;
  models: Settings['models'];
  usesMock: boolean;
  worker: WorkerFields;
  /** The session's spec, brought up to date from its saved file. */
  spec: SessionSpec;
};

/** A spec before and after a change, and the edits that make its saved file agree. */
export type Revision = { before: SessionSpec; after: SessionSpec; edits: YamlChange[] };

export type SessionFilesOptions = { settings: Settings; library: Library; keys: Keys; addresses: Addresses };

/** The files under a session's `config/`. Once written they belong to the operator. */
export class SessionFiles {
  constructor(private readonly options: SessionFilesOptions) {}

  /** Refuses a spec from which no files could be made, or only by ignoring some of it. */
  checkNew(spec: SessionSpec): void {
    const { settings, library } = this.options;
    const { launchConfig, workerConfig } = spec;
    if (launchConfig === undefined && workerConfig === undefined) {
      const providers = Object.values(asObject(modelSections(settings, spec, () => false).providers));
      for (const provider of providers) refuseLoginInAddress(settings, addressOfProvider(provider));
      return;
    }
    if (launchConfig === undefined || workerConfig === undefined) {
      throw new HubError('invalid_configuration', 'give both launchConfig and workerConfig, or neither');
    }
    library.getValid('launch', launchConfig);
    const text = withWorkspace(library.getValid('worker', workerConfig).text, spec.workspace);
    refuseOverruled(spec, valueOrThrow(library.pathOf('worker', workerConfig), checkWorkerFile(text)).fields);
  }

  /** Copies in the library files that the spec selects, if any. */
  initialise(directory: string, spec: SessionSpec): void {
    if (spec.launchConfig === undefined || spec.workerConfig === undefined) return;
    copyFromLibrary(this.options, directory, spec);
  }

  /** Replaces one of the session's files, or both. Gives the spec as they then have it. */
  apply(session: SessionState, selection: Selection): SessionSpec {
    const { spec } = session.record;
    // Once there is a saved file, that knows the workspace better.
    const workspace = this.savedWorker(session) ? undefined : spec.workspace;
    copyFromLibrary(this.options, session.directory, { ...selection, workspace });
    const file = this.#workerFile(session);
    return file ? specWithFile(session, file) : spec;
  }

  /** Works out what a change would do, and refuses one that could not be started. It changes nothing. */
  revise(session: SessionState, change: SpecChange): Revision {
    const { settings, keys } = this.options;
    const file = this.#workerFile(session);
    const before = file ? specWithFile(session, file) : session.record.spec;
    const after = mergeSpec(before, change);
    if (change.baseUrl) refuseLoginInAddress(settings, change.baseUrl);
    if (change.workspace) refuseMissingFolder(this.launchOf(session), change.workspace);
    if (!file) {
      this.checkNew(after);
      return { before, after, edits: [] };
    }
    refuseOtherFiles(session, before, after);
    const hasKey = (name: string): boolean => keys.has(name);
    const edits = editsForSpec({ settings, hasKey, file: file.fields, before, change, after });
    const edited = withEdits(session, file, edits);
    const isChanged = !Bun.deepEquals(edited.plain, file.plain);
    return { before, after: specOfFile(after, edited.fields), edits: isChanged ? edits : [] };
  }

  /** A file that is gone is written from the spec at the next start. */
  edit(session: SessionState, edits: YamlChange[]): void {
    const file = this.#workerFile(session);
    if (file) writeSaved(session.directory, WORKER_FILE, withEdits(session, file, edits).text);
  }

  /** Writes the worker's file if there is none, and refreshes the fields that the hub manages. */
  prepare(session: SessionState): PreparedStart {
    const { settings, addresses, keys } = this.options;
    const { spec } = session.record;
    const configPath = workerFilePath(session.directory);
    if (!this.#workerFile(session)) this.initialise(session.directory, spec);
    const launch = this.launchOf(session);
    const endpoints = this.endpointsOf(session, launch);
    const generate = (): string => generateWorkerFile(settings, spec, (name) => keys.has(name));
    const found = this.#workerFile(session) ?? valueOrThrow(configPath, checkWorkerFile(generate()));
    if (spec.workerConfig === undefined) refuseAbsentMock(settings, found.fields.driver_model ?? '', spec);
    const file = this.#withLateKey(session, withCheckout(session, found));
    const mockAt = addresses.mock && authority(addresses.mock, this.#connectHost(launch));
    const refreshed = refreshManagedFields(file, {
      endpoints,
      directory: session.directory,
      toolsTimeoutMs: settings.toolRequests.timeoutMs,
      mock: mockAt ? { profile: settings.mock.profile, baseUrl: `http://${mockAt}` } : null,
    });
    if (refreshed !== null || file !== found) writeSaved(session.directory, WORKER_FILE, refreshed ?? file.text);
    return {
      ...{ launch, configPath, endpoints, addresses, worker: file.fields },
      namedWorkspace: this.#namedWorkspace(session, file.fields),
      sandbox: sandboxSettingsOf(settings, addresses),
      models: settings.models,
      usesMock: addresses.mock !== null && file.fields.driver_model === settings.mock.profile,
      spec: specWithFile(session, file),
    };
  }

  /** The session's own launch file, or else the hub's launcher with the spec's launch-only fields. */
  launchOf(session: SessionState): LaunchConfig {
    const { spec } = session.record;
    const saved = readLaunchFile(session.directory);
    if (saved === null) {
      const launch = withArguments(this.#defaultLaunch(session), spec.extraArgs ?? []);
      const worker = { ...launch.worker, threads: spec.threads ?? launch.worker.threads };
      return { ...launch, worker, env: spec.env ?? {} };
    }
    const launch = withArguments(saved, []);
    const { bin, caFile } = launch.worker;
    const absolute = (value: string): string => value && resolveUserPath(configFolderOf(session.directory), value);
    return {
      ...launch,
      launcher: { ...launch.launcher, cwd: absolute(launch.launcher.cwd) },
      worker: { ...launch.worker, bin: absolute(bin), ...(caFile && { caFile: absolute(caFile) }) },
    };
  }

  endpointsOf(session: SessionState, launch: LaunchConfig = this.launchOf(session)): Endpoints {
    return this.endpointsUnder(launch, { id: session.id, token: session.record.token });
  }

  endpointsUnder(launch: LaunchConfig, session: { id: string; token: string }): Endpoints {
    const { addresses } = this.options;
    return endpointsFor(session, { addresses, connectHost: this.#connectHost(launch), overrides: launch.endpoints });
  }

  placementOf(session: SessionState): Placement {
    return { launch: this.launchOf(session), namedWorkspace: this.#namedWorkspace(session, this.savedWorker(session)) };
  }

  savedWorker(session: SessionState): WorkerFields | undefined {
    return savedWorkerIn(session.directory);
  }

  /** How long the session's worker waits for a person. */
  confirmationTimeoutMs(session: SessionState): number {
    const atStart = session.record.process?.confirmationTimeoutMs;
    if (atStart) return atStart;
    const saved = this.savedWorker(session);
    return saved ? confirmationTimeoutOf(saved) : this.options.settings.worker.confirmationTimeoutMs;
  }

  #workerFile({ directory }: SessionState): WorkerFile | null {
    recoverDirectory(configFolderOf(directory));
    return readWorkerFile(directory);
  }

  /** A server gets no key that it has not asked for. */
  #withLateKey(session: SessionState, file: WorkerFile): WorkerFile {
    if (session.progress.lastFailure?.cause !== 'key') return file;
    const edits = editsForLateKey(file.fields, (name) => this.options.keys.has(name));
    return edits.length > 0 ? withEdits(session, file, edits) : file;
  }

  #namedWorkspace({ directory, record }: SessionState, file: WorkerFields | undefined): string | null {
    if (record.checkout) return checkoutWorkspace(record.checkout);
    const planned = record.spec.workspace ?? this.options.settings.worker.environment.workspace;
    const named = file ? file.worker?.environment?.workspace : planned;
    return named ? resolveUserPath(configFolderOf(directory), named) : null;
  }

  /** The built-in worker is never a silent substitute for the one that wrote an imported session's state. */
  #defaultLaunch({ record: { importedLaunch } }: SessionState): LaunchConfig {
    const launch = hubLaunchConfig(this.options.settings);
    if (!importedLaunch || launch.launcher.kind !== 'builtin') return launch;
    return { ...launch, launcher: importedLaunch.launcher, worker: { ...launch.worker, bin: importedLaunch.bin } };
  }

  #connectHost(launch: LaunchConfig): string {
    return connectHostFor(launch, this.options.settings);
  }
}

/** `worker.args` are flags of the worker's own executable, which a template may not be running. */
function withArguments(launch: LaunchConfig, extra: string[]): LaunchConfig {
  const own = launch.launcher.kind === 'command' ? [] : launch.worker.args;
  return { ...launch, worker: { ...launch.worker, args: [...own, ...extra] } };
}

function specWithFile({ record, directory }: SessionState, file: WorkerFile): SessionSpec {
  const { launchConfig: _a, workerConfig: _b, ...unselected } = record.spec;
  return specOfFile({ ...unselected, ...selectionIn(directory) }, file.fields);
}

function withEdits({ directory }: SessionState, file: WorkerFile, edits: YamlChange[]): WorkerFile {
  const path = workerFilePath(directory);
  const edited = valueOrThrow(path, checkWorkerFile(setYamlValues(file.text, edits)));
  const [stuck] = edits.find((edit) => edit[1] === null && !holdsValue(edited.plain, edit)) ?? [];
  if (!stuck) return edited;
  throw new HubError('invalid_configuration', `${path}: ${stuck.join('.')} comes from a merge key; remove it by hand`);
}

/** A checkout is the workspace, whatever the file said. */
function withCheckout(session: SessionState, file: WorkerFile): WorkerFile {
  const workspace = session.record.checkout && checkoutWorkspace(session.record.checkout);
  if (!workspace || file.fields.worker?.environment?.workspace === workspace) return file;
  return withEdits(session, file, [[['worker', 'environment', 'workspace'], workspace]]);
}

/** Only where the folder is the hub's to look for. */
function refuseMissingFolder({ launcher }: LaunchConfig, workspace: string): void {
  const isMounted = [...launcher.command, ...launcher.args].includes('{workspace_flags}');
  if ((launcher.kind === 'builtin' || isMounted) && !isDirectory(workspace)) {
    throw new HubError('start_failed', `the folder ${workspace} does not exist`);
  }
}

/** Refuses a change that the session's worker file has no place for. */
function refuseOtherFiles({ directory }: SessionState, before: SessionSpec, after: SessionSpec): void {
  const differs = (field: string): boolean => !isSameValue(before[field], after[field]);
  if (differs('launchConfig') || differs('workerConfig')) {
    throw new HubError('invalid_session', 'this session has files of its own; replace them with session.applyConfigs');
  }
  const launchPath = join(configFolderOf(directory), LAUNCH_FILE);
  const overruled = PROCESS_FIELDS.filter(differs);
  if (overruled.length > 0 && existsSync(launchPath)) {
    throw new HubError('invalid_session', `${overruled.join(', ')} would be ignored; set that in ${launchPath}`);
  }
}

export function confirmationTimeoutOf(worker: WorkerFields): number {
  return worker.security?.confirmation?.timeout_ms ?? WORKER_DEFAULT_TIMEOUT_MS;
}
