/** Reading and writing under a session's `config/`, which its worker may be able to write to as well. */
import { join } from 'node:path';
import { asObject, type JsonObject, parseJson } from '../../../protocol/json.ts';
import { type LaunchConfig, launchConfigSchema } from '../../../protocol/launch-config.ts';
import { type SessionSpec, sessionSpecSchema } from '../../../protocol/session.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { checkJsonc } from './jsonc.ts';
import { MAX_CONFIG_BYTES, valueOrThrow } from './problems.ts';
import { checkWorkerFile, type WorkerFields, type WorkerFile } from './worker-file.ts';

export const WORKER_FILE = 'config.yaml';
export const LAUNCH_FILE = 'launch.jsonc';
export const SOURCE_FILE = 'source.json';

export function configFolderOf(sessionDirectory: string): string {
  return join(sessionDirectory, 'config');
}

export function workerFilePath(sessionDirectory: string): string {
  return join(configFolderOf(sessionDirectory), WORKER_FILE);
}

function readSaved(sessionDirectory: string, name: string): string | null {
  return new GuardedFolder(sessionDirectory).read(`config/${name}`, MAX_CONFIG_BYTES);
}

export function writeSaved(sessionDirectory: string, name: string, text: string): void {
  new GuardedFolder(sessionDirectory).write(`config/${name}`, text);
}

/** `null` if there is none. One that is malformed is an error. */
export function readWorkerFile(sessionDirectory: string, name: string = WORKER_FILE): WorkerFile | null {
  const text = readSaved(sessionDirectory, name);
  const path = join(configFolderOf(sessionDirectory), name);
  return text === null ? null : valueOrThrow(path, checkWorkerFile(text));
}

/** `null` if there is none. One that is malformed is an error. */
export function readLaunchFile(sessionDirectory: string, name: string = LAUNCH_FILE): LaunchConfig | null {
  const text = readSaved(sessionDirectory, name);
  const path = join(configFolderOf(sessionDirectory), name);
  return text === null ? null : valueOrThrow(path, checkJsonc(text, launchConfigSchema));
}

/** The saved worker file's fields; `undefined` if there is none, or it cannot be read. */
export function savedWorkerIn(sessionDirectory: string): WorkerFields | undefined {
  try {
    return readWorkerFile(sessionDirectory)?.fields;
  } catch {
    return undefined;
  }
}

export function sourceIn(sessionDirectory: string): JsonObject {
  return asObject(parseJson(readSaved(sessionDirectory, SOURCE_FILE) ?? ''));
}

/** The library files that a session's own were copied from, as its `source.json` tells. */
export function selectionIn(sessionDirectory: string): SessionSpec {
  const { launchConfig, workerConfig } = sourceIn(sessionDirectory);
  const selection = sessionSpecSchema.safeParse({ launchConfig, workerConfig }).data;
  return selection?.launchConfig && selection.workerConfig ? { ...selection, env: {} } : {};
}
