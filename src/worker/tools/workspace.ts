import { sep } from 'node:path';
import { DATA_DIR_VARIABLE } from '../../../protocol/extensions.ts';
import { realPath } from '../../system/real-path.ts';
import type { Security } from './tool.ts';

function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** Decides what the agent may read unasked. */
export class ToolWorkspace {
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
