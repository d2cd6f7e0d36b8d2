import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { asObject, asString, parseJson } from '../../protocol/json.ts';
import { replaceFile } from '../system/replace-file.ts';
import { installedEntryAt } from './files.ts';
import { compareVersions, parseVersion } from './versions.ts';

export const RECORD_NAME = '.simplex-worker-install.json';
const RECORD_BYTES = 4096;

const PROGRAMS = ['bin/simplex', 'bin/simplex_worker'];
const FILES = [
  ...PROGRAMS,
  'LICENSE',
  'README.md',
  'bin/config.example.yaml',
  'bin/prompts/coding_agent.yaml',
  'bin/prompts/operations/compact.yaml',
  ...['skill', 'run_command', 'spawn_process', 'read_process', 'send_process', 'poll_process'].map(
    (name) => `bin/schemas/process/${name}.yaml`,
  ),
];
const PLUGINS = 'bin/plugins/llm';
const DIRECTORIES = ['lib', 'third_party_licenses', PLUGINS];

export type Installation =
  { state: 'empty' } | { state: 'unknown'; directory: string } | { state: 'known'; version: string };
export type Permissions = { reinstall?: boolean; allowDowngrade?: boolean; overwrite?: boolean };

export function readInstallation(directory: string): Installation {
  if (!installedEntryAt(directory) || readdirSync(directory).length === 0) return { state: 'empty' };
  const path = join(directory, RECORD_NAME);
  const found = installedEntryAt(path);
  if (!found?.isFile() || found.size > RECORD_BYTES) return { state: 'unknown', directory };
  const record = asObject(parseJson(new TextDecoder().decode(readFileSync(path))));
  const version = parseVersion(asString(record.version));
  return version && record.source === 'github' ? { state: 'known', version } : { state: 'unknown', directory };
}

export function recordInstallation(tree: string, version: string): void {
  const record = { source: 'github', version, installedAt: new Date().toISOString() };
  replaceFile(join(tree, RECORD_NAME), `${JSON.stringify(record)}\n`, { like: { mode: 0o600 }, synced: true });
}

/** Whether `version` should replace what was found. Throws where that needs a flag which was not given. */
export function shouldInstall(found: Installation, version: string, allowed: Permissions): boolean {
  switch (found.state) {
    case 'empty':
      return true;
    case 'unknown':
      if (allowed.overwrite) return true;
      throw new Error(
        `${found.directory} holds files that this installer did not put there; --overwrite deletes them all`,
      );
    case 'known': {
      const order = compareVersions(found.version, version);
      if (order > 0 && !allowed.allowDowngrade) {
        throw new Error(`the installed v${found.version} is newer than v${version}; --allow-downgrade replaces it`);
      }
      return order !== 0 || allowed.reinstall === true;
    }
  }
}

/** The first thing that a complete worker has and `tree` lacks. */
export function treeFault(tree: string): string | undefined {
  for (const name of FILES) {
    const found = installedEntryAt(join(tree, name));
    if (!found?.isFile() || found.size === 0) return `${name} is missing, empty or not a regular file`;
    if (PROGRAMS.includes(name) && !(found.mode & 0o100)) return `${name} is not executable`;
  }
  const absent = DIRECTORIES.find((name) => !installedEntryAt(join(tree, name))?.isDirectory());
  if (absent) return `${absent} is missing or not a directory`;
  if (readdirSync(join(tree, 'lib')).length === 0) return 'lib is empty';

  const plugins = readdirSync(join(tree, PLUGINS)).filter((name) => /^libllm_.*\.so$/.test(name));
  if (plugins.length === 0) return `${PLUGINS} holds no libllm_*.so`;
  const broken = plugins.find((name) => {
    const path = join(tree, PLUGINS, name);
    return !existsSync(path) || !statSync(path).isFile() || statSync(path).size === 0;
  });
  return broken && `${PLUGINS}/${broken} does not lead to a nonempty file`;
}
