/** Checkpoints for a session that works in a repository itself. Its store borrows nothing, as it may keep no ref there. */
import { writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { realPath } from '../../system/real-path.ts';
import { configFolderOf } from '../config/saved-files.ts';
import type { SessionState } from '../sessions/session.ts';
import { locateRepository, readGitFile, repositoryAt } from './git/locate.ts';
import { copiedSettings, readGitSettings } from './plan-checkout.ts';
import type { Task, TaskContext } from './task.ts';

/** Files are kept byte for byte, since nothing of them is ever committed. */
const VERBATIM = '* -text -eol -ident -filter -working-tree-encoding\n';

/** The root of the repository in which a session works. A repository of dotfiles, around the whole home, is none. */
export function inPlaceRootOf({ dataDir, limits }: TaskContext, { record, directory }: SessionState): string | null {
  if (!limits.inPlace || record.parent) return null;
  const { workspace = '' } = record.spec;
  // An agent that removes or adds a .git must not take the way back with it.
  if (record.tracking?.workspace === workspace) return record.tracking.root;
  const folder = workspace ? resolveUserPath(configFolderOf(directory), workspace) : record.process?.cwd;
  try {
    if (!folder || !isDirectory(folder)) return null;
    return locateRepository(folder, [dataDir, realPath(homedir())])?.root ?? null;
  } catch {
    return null;
  }
}

export async function prepareInPlace({ store, files }: Task): Promise<void> {
  const common = repositoryAt(files.root)?.common;
  if (!store.exists) {
    const config = common ? readGitFile(common, 'config') : '';
    const objectFormat = /objectformat\s*=\s*sha256/i.test(config) ? 'sha256' : 'sha1';
    const settings = copiedSettings(await readGitSettings(store.git));
    if (/ignorecase\s*=\s*true/i.test(config)) settings['core.ignorecase'] = 'true';
    store.create({ objectFormat, settings, files: { 'info/attributes': VERBATIM } });
  }
  if (common) writeFileSync(store.pathOf('info/exclude'), readGitFile(common, 'info/exclude'));
}
