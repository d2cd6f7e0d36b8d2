import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';

const MAX_DANGLING_LINKS = 16;

/** Where `path` leads with every link followed, also when its last parts do not exist yet. Tools open only this. */
export function realPath(path: string, links = 0): string {
  const absolute = isAbsolute(path) ? path : `${process.cwd()}${sep}${path}`;
  // The runtime drops `link/..` unseen, where the system and so every command go to the parent of the link's target.
  const [, start, rest] = /^(.*?\/)\.\.(\/.*|)$/s.exec(absolute) ?? [];
  if (start) return realPath(dirname(realPath(start, links)) + rest, links);
  const resolved = existingRealPath(absolute);
  // A link under /proc may lead to a pipe or a namespace, for which the runtime gives a name such as `pipe:[7]`.
  if (resolved && isAbsolute(resolved)) return resolved;
  const parent = realPath(dirname(absolute), links);
  const own = join(parent, basename(absolute));
  const target = resolved || links >= MAX_DANGLING_LINKS ? null : linkTarget(own);
  return target === null ? own : realPath(resolve(parent, target), links + 1);
}

/** Most words of a command name no file, and a thrown error costs many times what a look does. */
function existingRealPath(path: string): string | null {
  try {
    return existsSync(path) ? realpathSync(path) : null;
  } catch {
    return null;
  }
}

function linkTarget(path: string): string | null {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null;
  } catch {
    return null;
  }
}
