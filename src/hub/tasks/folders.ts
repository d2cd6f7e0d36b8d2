/** What the start box asks about folders on the hub's machine. It changes nothing. */
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { FolderFacts } from '../../../protocol/tasks.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import { headRefOf, locateRepository } from '../checkouts/git/locate.ts';
import type { GitRunner } from '../checkouts/git/runner.ts';

const MAX_COMPLETIONS = 50;
const MAX_BRANCHES = 200;

export type FoldersOptions = { checkouts: Checkouts; git: GitRunner; cwd: string };

export class Folders {
  constructor(private readonly options: FoldersOptions) {}

  resolve(typed: string): string {
    return resolveUserPath(this.options.cwd, typed);
  }

  /** The folders whose paths start as typed, written the same way. Hidden ones come once their dot is typed. */
  async complete(typed: string): Promise<string[]> {
    const parent = typed === '~' ? '~/' : typed.slice(0, typed.lastIndexOf('/') + 1);
    const start = typed.slice(parent.length).toLowerCase();
    const folder = this.resolve(parent || '.');
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    return entries
      .filter(({ name }) => name.toLowerCase().startsWith(start) && (start !== '' || !name.startsWith('.')))
      .filter((entry) => entry.isDirectory() || (entry.isSymbolicLink() && isDirectory(join(folder, entry.name))))
      .map(({ name }) => parent + name)
      .sort()
      .slice(0, MAX_COMPLETIONS);
  }

  async inspect(typed: string): Promise<FolderFacts> {
    const path = this.resolve(typed);
    const exists = isDirectory(path);
    const place = exists ? locateRepository(path) : null;
    if (!place) {
      const whyNoCheckout = exists ? 'it is in no git repository' : 'it does not exist';
      return { path, exists, repository: null, whyNoCheckout };
    }
    const branch = headRefOf(place.own)?.slice('refs/heads/'.length) ?? null;
    const [branches, whyNoCheckout] = await Promise.all([
      this.#branchesOf(place.own),
      this.options.checkouts.plan('task', { workspace: path, checkout: true }).then(() => null, errorMessage),
    ]);
    return { path, exists, repository: { root: place.root, branch, branches }, whyNoCheckout };
  }

  /** The latest first, without those of tasks. */
  async #branchesOf(gitDirectory: string): Promise<string[]> {
    const args = ['for-each-ref', '--sort=-committerdate', '--format=%(refname:lstrip=2)', 'refs/heads'];
    // Whatever keeps git from answering also rules a checkout out, and is named there.
    const listed = await this.options.git
      .at(gitDirectory)
      .text(args)
      .catch(() => '');
    const names = listed.split('\n').filter((name) => name !== '' && !name.startsWith('simplex/'));
    return names.slice(0, MAX_BRANCHES);
  }
}
