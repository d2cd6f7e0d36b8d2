import { readdirSync, readFileSync, statSync } from 'node:fs';
import { readableText } from '../../system/encoding.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import { nearestGitTree } from '../sandbox/policy/git-layout.ts';
import { holdPath } from '../sandbox/policy/held-open.ts';
import { entryAt, lineageOf } from '../sandbox/policy/paths.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** What a repository keeps for agents. It goes to the provider unasked, so no link may lead to anything private. */
export class ProjectFiles {
  readonly workspace: string;
  /** That of the repository which holds the workspace, or else the workspace. */
  readonly root: string;
  /** From the root down to the workspace. */
  readonly folders: string[];
  readonly #policy: ConfinementPolicy;

  constructor(policy: ConfinementPolicy) {
    const { workspace } = policy;
    const tree = nearestGitTree(workspace) ?? workspace;
    const above = lineageOf(workspace).filter((folder) => liesWithin(tree, folder));
    // A session's own folder is no part of a repository that happens to hold the hub's data.
    const isApart = above.slice(1).some((folder) => policy.readRefusal(folder));
    const isCheckout = !policy.readRefusal(tree) && policy.hidden.some(({ path }) => liesWithin(path, tree));
    this.#policy = policy;
    this.workspace = workspace;
    this.root = isApart && !isCheckout ? workspace : tree;
    this.folders = above.filter((folder) => liesWithin(this.root, folder)).reverse();
  }

  /** With LF and no byte-order mark. `null` if it is not there, or is hidden. Throws if it cannot be used. */
  read(path: string): string | null {
    if (!entryAt(path)) return null;
    const real = realPath(path);
    if (!liesWithin(this.root, real)) throw new Error('it is a link that leads out of the repository');
    if (this.#policy.readRefusal(real) || !entryAt(real)?.isFile()) return null;
    using file = holdPath(real);
    if (statSync(file.path).size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes`);
    return readableText(readFileSync(file.path))
      .replace(/\r\n?/g, '\n')
      .replace(/^\uFEFF/, '');
  }

  /** In order. Empty for anything but a folder of the repository that may be read. */
  namesIn(path: string): string[] {
    if (!entryAt(path)) return [];
    const real = realPath(path);
    if (!liesWithin(this.root, real) || this.#policy.readRefusal(real)) return [];
    try {
      using folder = holdPath(real);
      return readdirSync(folder.path).sort();
    } catch {
      return [];
    }
  }
}
