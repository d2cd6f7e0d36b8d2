import { Activities, type ActivityOptions } from './activity.ts';
import { FileFinder } from './file-finder.ts';
import { Folders, type FoldersOptions } from './folders.ts';
import { KeyChanges, type KeyChangesOptions } from './key-changes.ts';
import { Mender, type MenderOptions } from './mender.ts';
import { Rewrites, type RewritesOptions } from './rewrites.ts';
import { Starter, type StarterOptions } from './starter.ts';

export type TaskServicesOptions = Omit<
  ActivityOptions & FoldersOptions & KeyChangesOptions & MenderOptions & StarterOptions & RewritesOptions,
  'keyChanges' | 'starter'
>;

export function createTaskServices(options: TaskServicesOptions) {
  const keyChanges = new KeyChanges(options);
  const starter = new Starter({ ...options, keyChanges });
  return {
    keyChanges,
    starter,
    mender: new Mender({ ...options, keyChanges }),
    rewrites: new Rewrites({ ...options, starter }),
    activities: new Activities(options),
    folders: new Folders(options),
    finder: new FileFinder(options.files),
  };
}
