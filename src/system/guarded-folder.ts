import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HubError, systemCode } from './errors.ts';
import { decodeText } from './files.ts';
import { replaceFile } from './replace-file.ts';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_CREAT } = fs.constants;

function refusal(path: string, found: fs.Stats, wanted: string): HubError {
  const what = found.isSymbolicLink() ? 'a symbolic link, which is not followed here' : `not a ${wanted}`;
  return new HubError('storage_error', `${path} is ${what}; remove it, or put a ${wanted} in its place`);
}

/**
 * A folder that someone less trusted can write to. Only folders and regular files under it are opened: no link is
 * followed, and no pipe or device is touched. Names are relative to it.
 */
export class GuardedFolder {
  constructor(private readonly root: string) {}

  pathOf(name: string): string {
    return join(this.root, name);
  }

  /**
   * Calls `use` with a path to one of its folders, or returns `null` if there is none. On Linux that path goes through
   * an open descriptor, so a link that is swapped in meanwhile has no effect.
   */
  within<Result>(folder: string, mode: 'existing' | 'create', use: (path: string) => Result): Result | null {
    using opened = new DisposableStack();
    let [pinned, shown] = [this.root, this.root];
    if (mode === 'create') fs.mkdirSync(this.root, { recursive: true });
    try {
      for (const part of join(folder)
        .split('/')
        .filter((each) => each !== '.' && each !== '')) {
        if (part === '..') throw new HubError('storage_error', `${folder} leads out of ${this.root}`);
        const next = join(pinned, part);
        const found = fs.lstatSync(next, { throwIfNoEntry: false });
        if (found && !found.isDirectory()) throw refusal(join(shown, part), found, 'folder');
        if (!found && mode === 'existing') return null;
        if (!found) fs.mkdirSync(next);
        const fd = opened.adopt(fs.openSync(next, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), fs.closeSync);
        [pinned, shown] = [process.platform === 'linux' ? `/proc/self/fd/${fd}` : next, join(shown, part)];
      }
      return use(pinned);
    } catch (error) {
      if (error instanceof Error) error.message = error.message.replaceAll(pinned, shown);
      throw error;
    }
  }

  /** The folder's path, once it is known to be one. */
  ensureFolder(folder: string): string {
    this.within(folder, 'create', () => {});
    return this.pathOf(folder);
  }

  /** A descriptor for the caller to close, or `null` if there is no such file and `flags` do not create one. */
  open(name: string, flags: number = O_RDONLY): number | null {
    return this.within(dirname(name), flags & O_CREAT ? 'create' : 'existing', (folder) => {
      const path = join(folder, basename(name));
      const found = fs.lstatSync(path, { throwIfNoEntry: false });
      if (found && !found.isFile()) throw refusal(this.pathOf(name), found, 'regular file');
      const fd = openIfThere(path, flags | O_NOFOLLOW | O_NONBLOCK);
      const actual = fd === null ? null : fs.fstatSync(fd);
      if (fd === null || !actual || actual.isFile()) return fd;
      fs.closeSync(fd);
      throw refusal(this.pathOf(name), actual, 'regular file');
    });
  }

  /** The file's text without a byte-order mark, or `null` if there is no such file. */
  read(name: string, maxBytes: number): string | null {
    const bytes = this.readBytes(name, maxBytes);
    return bytes && decodeText(this.pathOf(name), bytes);
  }

  readBytes(name: string, maxBytes: number): Buffer | null {
    const fd = this.open(name);
    if (fd === null) return null;
    try {
      const { size } = fs.fstatSync(fd);
      if (size > maxBytes)
        throw new HubError('limit_exceeded', `${this.pathOf(name)} is larger than ${maxBytes} bytes`);
      // No more than that is read, however the file grows.
      const bytes = Buffer.alloc(size);
      return bytes.subarray(0, fs.readSync(fd, bytes, 0, size, 0));
    } finally {
      fs.closeSync(fd);
    }
  }

  /** Replaces whatever has this name. A regular file keeps its owner and mode; a new one is private. */
  write(name: string, text: string): void {
    this.within(dirname(name), 'create', (folder) => {
      const path = join(folder, basename(name));
      const found = fs.lstatSync(path, { throwIfNoEntry: false });
      replaceFile(path, text, { like: found?.isFile() ? found : { mode: 0o600 }, synced: true });
    });
  }
}

function openIfThere(path: string, flags: number): number | null {
  try {
    return fs.openSync(path, flags, 0o600);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return null;
    throw error;
  }
}
