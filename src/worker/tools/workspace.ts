import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { DATA_DIR_VARIABLE } from '../../../protocol/extensions.ts';
import type { Security } from './tool.ts';

const MAX_DANGLING_LINKS = 16;

/** Where `path` leads with every link followed, also when its last parts do not exist yet. Tools open only this. */
export function realPath(path: string, links = 0): string {
  const absolute = isAbsolute(path) ? path : `${process.cwd()}${sep}${path}`;
  try {
    return realpathSync(absolute);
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

function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** Decides what the agent may read unasked. */
export class Workspace {
  readonly #root: string;
  /** The hub's data and the worker's own configuration hold tokens and keys. */
  readonly #private: string[];

  constructor(paths: { workspace: string; config: string }) {
    this.#root = realPath(paths.workspace);
    this.#private = [paths.config, process.env[DATA_DIR_VARIABLE] ?? ''].filter(Boolean).map((path) => realPath(path));
  }

  /** `path` must be real. */
  isPrivate(path: string): boolean {
    return this.#private.some((directory) => isWithin(directory, path));
  }

  securityOf(paths: string[]): Security {
    const open = paths
      .map((path) => realPath(path))
      .every((path) => isWithin(this.#root, path) && !this.isPrivate(path));
    return open ? 'trusted' : 'require_confirm';
  }
}
