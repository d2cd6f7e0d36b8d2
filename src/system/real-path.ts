import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';

const MAX_DANGLING_LINKS = 16;

/** Where `path` leads with every link followed, also when its last parts do not exist yet. Tools open only this. */
export function realPath(path: string, links = 0): string {
  const absolute = isAbsolute(path) ? path : `${process.cwd()}${sep}${path}`;
  // The runtime drops `link/..` unseen, where the system and so every command go to the parent of the link's target.
  const [, start, rest] = /^(.*?\/)\.\.(\/.*|)$/s.exec(absolute) ?? [];
  if (start) return realPath(dirname(realPath(start, links)) + rest, links);
  try {
    const real = realpathSync(absolute);
    // A link under /proc may lead to a pipe or a namespace, for which the runtime gives a name such as `pipe:[7]`.
    return isAbsolute(real) ? real : join(realPath(dirname(absolute), links), basename(absolute));
  } catch {
    const parent = realPath(dirname(absolute), links);
    const own = join(parent, basename(absolute));
    try {
      return links < MAX_DANGLING_LINKS ? realPath(resolve(parent, readlinkSync(own)), links + 1) : own;
    } catch {
      return own;
    }
  }
}
