/**
 * A confined process can swap a folder for a link between the worker's check of a path and its use. So the worker
 * opens the path, asks the kernel what it has opened, and from then on uses only that.
 */
import { closeSync, constants, existsSync, mkdirSync, openSync, readlinkSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { systemCode } from '../../../system/errors.ts';

const O_PATH = 0o10000000;

/** `path` leads to what was opened, whatever becomes of its name. */
export type HeldPath = Disposable & { path: string; fd: number };

/** `real` must have no link in it. Opening has no effect on a device or a pipe. */
export function holdPath(real: string): HeldPath {
  // Elsewhere nothing runs confined, so whatever could swap a link could also open its target.
  if (process.platform !== 'linux') return { path: real, fd: -1, [Symbol.dispose]: () => {} };
  const fd = openSync(real, O_PATH | constants.O_RDONLY);
  const path = `/proc/self/fd/${fd}`;
  if (![real, `${real} (deleted)`].includes(readlinkSync(path))) {
    closeSync(fd);
    throw new Error(`${real} was replaced by a link after it was checked; make the call again`);
  }
  return { path, fd, [Symbol.dispose]: () => closeSync(fd) };
}

/** Makes the folder and those above it if need be. */
export function holdFolder(real: string): HeldPath {
  if (!existsSync(real)) {
    using parent = holdFolder(dirname(real));
    try {
      mkdirSync(`${parent.path}/${basename(real)}`);
    } catch (error) {
      if (systemCode(error) !== 'EEXIST') throw namingRealPath(error, parent, dirname(real));
    }
  }
  return holdPath(real);
}

/** Makes an error about a held path speak of the real one. */
export function namingRealPath(error: unknown, held: HeldPath, real: string): unknown {
  if (error instanceof Error) error.message = error.message.replaceAll(held.path, real);
  return error;
}
