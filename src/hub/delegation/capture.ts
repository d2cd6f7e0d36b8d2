/** A fork copies what its parent was started with, whatever has been edited since. */
import { dirname, resolve } from 'node:path';
import { asArray, asObject } from '../../../protocol/json.ts';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import { resolveUserPath } from '../../system/files.ts';
import type { Path } from '../config/problems.ts';
import { LAUNCH_FILE, readLaunchFile, readWorkerFile, WORKER_FILE, writeSaved } from '../config/saved-files.ts';
import type { PreparedStart } from '../config/session-files.ts';
import { MARKERS, type WorkerFile } from '../config/worker-file.ts';
import { setYamlValues, valueAt, type YamlChange } from '../config/yaml-edit.ts';
import { launchDestinationOf } from '../launch/container/command.ts';
import type { LaunchPlan } from '../launch/interface/launcher.ts';
import { entersWorkspace, workspaceOf } from '../launch/workspace.ts';
import type { SessionState } from '../sessions/session.ts';

const WORKER_CAPTURE = 'startup-worker.yaml';
const LAUNCH_CAPTURE = 'startup-launch.jsonc';
const CONTAINER_WORDS = ['--rm', '--init', '{session_dir}:{session_dir}', '{config}', '{session}'];

export type Capture = { launch: LaunchConfig; worker: WorkerFile };

/** The places in a worker's file that hold a path relative to that file. */
function pathsIn(file: unknown): Path[] {
  const { providers, extensions } = asObject(asObject(file).plugins);
  const items = (list: unknown, ...at: Path): Path[] => asArray(list).map((_, index) => [...at, index]);
  return [
    ['worker', 'environment', 'workspace'],
    ...items(asObject(providers).directories, 'plugins', 'providers', 'directories'),
    ...Object.entries(asObject(extensions)).flatMap(([kind, section]) => [
      ...items(asObject(section).directories, 'plugins', 'extensions', kind, 'directories'),
      ...items(asObject(section).enable, 'plugins', 'extensions', kind, 'enable').flatMap((item) => [
        [...item, 'schema_directory'],
        [...item, 'config_file'],
      ]),
    ]),
  ];
}

/** Records a start with every path made absolute, so that the copy means the same in another folder. */
export function writeCapture(session: SessionState, start: PreparedStart, plan: LaunchPlan): void {
  const worker = readWorkerFile(session.directory);
  if (!worker) throw new Error(`${start.configPath} has disappeared`);
  const changes = pathsIn(worker.plain).flatMap((path): YamlChange[] => {
    const value = valueAt(worker.plain, path);
    return typeof value === 'string' && value ? [[path, resolveUserPath(dirname(start.configPath), value)]] : [];
  });
  const { launcher } = start.launch;
  if (entersWorkspace(start.launch))
    changes.push([['worker', 'environment', 'workspace'], workspaceOf(session, start)]);
  const command = launcher.command.map((word, index) =>
    index === 0 && word.includes('/') && !word.includes('{') ? resolve(plan.cwd, word) : word,
  );
  const bin = launcher.kind === 'simplex-worker' ? plan.argv[0] : start.launch.worker.bin;
  // A launch file of kind `command` has no use for `worker.args`, where the spec's `extraArgs` are by now.
  const args = launcher.kind === 'command' ? [...launcher.args, ...start.launch.worker.args] : launcher.args;
  const launch = { ...start.launch, launcher: { ...launcher, command, args }, worker: { ...start.launch.worker, bin } };
  writeSaved(session.directory, WORKER_CAPTURE, setYamlValues(worker.text, changes));
  writeSaved(session.directory, LAUNCH_CAPTURE, `${JSON.stringify(launch, null, 2)}\n`);
}

/** `null` if the session's start was not recorded. */
export function readCapture(session: SessionState): Capture | null {
  const launch = readLaunchFile(session.directory, LAUNCH_CAPTURE);
  const worker = readWorkerFile(session.directory, WORKER_CAPTURE);
  return launch && worker && { launch, worker };
}

/** Why a copy of this launch would not be a separate worker whose end the hub can prove; `null` if it would. */
export function whyNotForkable({ launcher, worker }: LaunchConfig): string | null {
  if (launcher.pidFile && launcher.kind !== 'kubernetes') return 'its launcher has a pidFile';
  const extra = [...launcher.args, ...worker.args];
  const pinning = launcher.kind === 'command' ? /^--(config|session)=/ : /^(--(config|session)(=|$)|-c)/;
  const words = launcher.kind === 'command' ? [...launcher.command, ...extra] : extra;
  const pinned = words.find((word) => pinning.test(word));
  if (pinned) return `its launcher passes ${pinned}`;
  if (launcher.kind !== 'command') return null;

  const destination = launchDestinationOf(words);
  if (destination.kind !== 'container') {
    return 'its launcher is a command other than "docker run" or "podman run"';
  }
  const missing = CONTAINER_WORDS.find((word) => !words.includes(word));
  if (missing) return `its container command lacks ${missing}`;
  if (!destination.name?.includes('{session}')) {
    return 'its container command lacks a --name that holds {session}';
  }
  const detaching = words.find((word) => /^(--detach|-[A-Za-z]*d)/.test(word));
  return detaching ? `its container command detaches with ${detaching}` : null;
}

/** Gives a child its own files. It can always ask for confirmation and call the hub, even if its parent cannot. */
export function writeChildFiles(directory: string, { launch, worker }: Capture, confirmationTimeoutMs: number): void {
  const changes: YamlChange[] = [
    [['client', 'endpoint'], MARKERS.events],
    [['security', 'confirmation', 'endpoint'], MARKERS.confirm],
    [['hub_remote_call', 'endpoint'], MARKERS.tools],
    [['persistence', 'directory'], MARKERS.directory],
    [['persistence', 'restore'], 'if_present'],
  ];
  if (!worker.fields.security?.confirmation) {
    changes.push([['security', 'confirmation', 'timeout_ms'], confirmationTimeoutMs]);
  }
  writeSaved(directory, WORKER_FILE, setYamlValues(worker.text, changes));
  writeSaved(directory, LAUNCH_FILE, `${JSON.stringify(launch, null, 2)}\n`);
}
