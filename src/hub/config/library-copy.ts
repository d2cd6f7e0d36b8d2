import type { SessionSpec } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import type { Library } from './library.ts';
import { valueOrThrow } from './problems.ts';
import { withProfileSecrets } from './profile-secrets.ts';
import { replaceTogether } from './replace-directory.ts';
import { configFolderOf, LAUNCH_FILE, SOURCE_FILE, savedWorkerIn, sourceIn, WORKER_FILE } from './saved-files.ts';
import { checkWorkerFile } from './worker-file.ts';
import { setYamlValues } from './yaml-edit.ts';

/** Library files by name. For one that is left out, a session keeps its own. */
export type Selection = Pick<SessionSpec, 'launchConfig' | 'workerConfig'>;

/** A library file that names no workspace takes the session's. */
export function withWorkspace(text: string, workspace: string | undefined): string {
  const file = workspace ? checkWorkerFile(text).value : undefined;
  if (!workspace || !file || file.fields.worker?.environment?.workspace) return text;
  return setYamlValues(file.text, [[['worker', 'environment', 'workspace'], workspace]]);
}

/** Puts copies of library files in a session's folder, all or none, and notes where they came from. */
export function copyFromLibrary(
  { library, settings }: { library: Library; settings: Settings },
  directory: string,
  { launchConfig, workerConfig, workspace }: Selection & Pick<SessionSpec, 'workspace'>,
): void {
  const files: Record<string, string> = {};
  const source = launchConfig && workerConfig ? {} : sourceIn(directory);
  if (launchConfig !== undefined) {
    const { text, revision } = library.getValid('launch', launchConfig);
    files[LAUNCH_FILE] = text;
    Object.assign(source, { launchConfig, launchRevision: revision });
  }
  if (workerConfig !== undefined) {
    const { text, revision } = library.getValid('worker', workerConfig);
    const file = valueOrThrow(library.pathOf('worker', workerConfig), checkWorkerFile(text));
    const folder = workspace || savedWorkerIn(directory)?.worker?.environment?.workspace;
    files[WORKER_FILE] = withWorkspace(withProfileSecrets(file, settings.providerProfiles), folder);
    Object.assign(source, { workerConfig, workerRevision: revision });
  }
  replaceTogether(configFolderOf(directory), { ...files, [SOURCE_FILE]: `${JSON.stringify(source, null, 2)}\n` });
}
