import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { kubernetesProblem } from '../../../protocol/kubernetes.ts';
import { MOCK_SCENARIOS } from '../../../protocol/mock-models.ts';
import { type HostPort, type Settings, settingsFileSchema } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import { readTextFile, resolveUserPath } from '../../system/files.ts';
import { refuseIgnoredInProfiles, refuseIgnoredKeys } from './ignored-keys.ts';
import { checkJsonc } from './jsonc.ts';
import { MAX_CONFIG_BYTES, notOneOf, valueOrThrow } from './problems.ts';
import { withDefaultProfiles } from './providers.ts';

const DEFAULT_WORKER_BIN = '../build/bin/simplex_worker';

/** Flags beat the file, and are never saved. */
export type SettingsFlags = {
  config?: string;
  listen?: HostPort;
  dataDir?: string;
  workerBin?: string;
  panelToken?: string;
  mock?: boolean;
  forceKillProcessGroup?: boolean;
};

const checkedSchema = settingsFileSchema.superRefine(
  ({ worker, limits, launcher, mock, providerProfiles }, context) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: 'custom', path: key.split('.'), message });
    if (limits.confirmIdentityHoldMs >= worker.confirmationTimeoutMs) {
      refuse(
        'worker.confirmationTimeoutMs',
        `must be above limits.confirmIdentityHoldMs (${limits.confirmIdentityHoldMs})`,
      );
    }
    if (worker.maxBackoffMs < worker.initialBackoffMs)
      refuse('worker.maxBackoffMs', 'must not be below initialBackoffMs');
    if (launcher.kind === 'command' && !launcher.command[0]) refuse('launcher.command', 'must name a program');
    const kind = launcher.kind ?? (worker.bin ? 'simplex-worker' : 'builtin');
    refuseIgnoredKeys({ launcher: { ...launcher, kind }, worker }, context);
    if (kind === 'builtin' || kind === 'kubernetes') refuseIgnoredInProfiles(providerProfiles, context);
    const [field, problem = ''] = kubernetesProblem(launcher) ?? [];
    if (field) refuse(`launcher.${field}`, problem);
    if (/^\{(session_dir|data_dir|workspace|config)\}/.test(launcher.pidFile)) {
      refuse('launcher.pidFile', 'must start with a folder written out, as in /run/simplex/{session}.pid');
    }
    if (!MOCK_SCENARIOS.some((name) => name === mock.scenario)) {
      refuse('mock.scenario', notOneOf('the value', mock.scenario, [...MOCK_SCENARIOS]));
    }
  },
);

export function isLoopback(host: string): boolean {
  return host === '127.0.0.1' || host === '::1' || host === 'localhost';
}

export function findSettingsFile(flags: SettingsFlags, cwd: string): { path: string; text: string } {
  if (flags.config !== undefined) {
    const path = resolveUserPath(cwd, flags.config);
    const text = readTextFile(path, MAX_CONFIG_BYTES);
    if (text === null) throw new HubError('invalid_configuration', `${path} does not exist`);
    return { path, text };
  }
  const dataDir = resolveUserPath(cwd, flags.dataDir ?? settingsFileSchema.shape.dataDir.parse(undefined));
  if (statSync(dataDir, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new HubError('invalid_configuration', `${dataDir} is not a directory; give another with --data-dir`);
  }
  for (const path of [join(dataDir, 'hub.config.jsonc'), join(dataDir, 'hub.config.json')]) {
    const text = readTextFile(path, MAX_CONFIG_BYTES);
    if (text !== null) return { path, text };
  }
  return { path: join(dataDir, 'hub.config.jsonc'), text: '' };
}

/** Reads the settings file, if there is one, and applies the flags. Nothing is written. */
export function loadSettings(flags: SettingsFlags, cwd: string): Settings {
  // An unset shell variable must not select the default directory.
  if (flags.dataDir === '') throw new HubError('invalid_configuration', '--data-dir is empty; give a directory');
  const { path, text } = findSettingsFile(flags, cwd);
  const file = valueOrThrow(path, checkJsonc(text, checkedSchema));
  const fromFile = (value: string): string => value && resolveUserPath(dirname(path), value);

  const givenBin = flags.workerBin ? resolveUserPath(cwd, flags.workerBin) : fromFile(file.worker.bin);
  const named = flags.workerBin && file.launcher.kind === 'builtin' ? undefined : file.launcher.kind;
  const kind = named ?? (givenBin ? 'simplex-worker' : 'builtin');
  const { environment } = file.worker;
  const settings: Settings = {
    ...file,
    file: path,
    listen: flags.listen ?? file.listen,
    dataDir: flags.dataDir ? resolveUserPath(cwd, flags.dataDir) : fromFile(file.dataDir),
    panel: {
      ...file.panel,
      token: flags.panelToken ?? file.panel.token,
      repositories: file.panel.repositories.map(fromFile),
    },
    worker: {
      ...file.worker,
      bin: givenBin || (kind === 'builtin' || kind === 'kubernetes' ? '' : fromFile(DEFAULT_WORKER_BIN)),
      ...(file.worker.caFile && { caFile: fromFile(file.worker.caFile) }),
      environment: { ...environment, workspace: fromFile(environment.workspace) },
    },
    sandbox: { ...file.sandbox, read: file.sandbox.read.map(fromFile), write: file.sandbox.write.map(fromFile) },
    providerProfiles: withDefaultProfiles(file.providerProfiles),
    launcher: { ...file.launcher, kind, cwd: fromFile(file.launcher.cwd), pidFile: fromFile(file.launcher.pidFile) },
    mock: { ...file.mock, enabled: flags.mock ?? file.mock.enabled },
    forceKillProcessGroup: flags.forceKillProcessGroup || file.forceKillProcessGroup,
  };
  checkListeners(settings, path);
  checkWorkerChoices(settings, path);
  return settings;
}

function checkListeners({ listen, panel, toolRequests }: Settings, path: string): void {
  if (panel.token === '' && !isLoopback(listen.host)) {
    throw new HubError(
      'invalid_configuration',
      `refusing to listen on ${listen.host} without a token: set --panel-token, or remove the empty panel.token to have one generated`,
    );
  }
  if (listen.port !== 0 && toolRequests.port === listen.port) {
    throw new HubError(
      'invalid_configuration',
      `${path}: toolRequests.port must differ from the main port ${listen.port}`,
    );
  }
}

function checkWorkerChoices({ launcher, mock, providerProfiles, worker }: Settings, path: string): void {
  const profiles = Object.keys(providerProfiles);
  if (mock.enabled && !profiles.includes(mock.profile)) {
    throw new HubError('invalid_configuration', `${path}: ${notOneOf('mock.profile', mock.profile, profiles)}`);
  }
  if (worker.bin && launcher.kind === 'kubernetes') {
    throw new HubError('invalid_configuration', `--worker-bin has no effect under the kind "kubernetes" of ${path}`);
  }
  if (worker.persistence.backend === 'sqlite' && ['builtin', 'kubernetes'].includes(launcher.kind)) {
    throw new HubError(
      'invalid_configuration',
      `${path}: worker.persistence.backend "sqlite" needs the C++ worker; remove it to use the built-in one`,
    );
  }
}
