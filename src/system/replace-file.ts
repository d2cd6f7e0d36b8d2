import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

export type ReplaceOptions = {
  /** The mode, and if given the owner, of the new file. */
  like?: Pick<Stats, 'mode'> & Partial<Pick<Stats, 'uid' | 'gid'>>;
  stagedName?: string;
  /** Once the call has returned, not even a power cut brings the old content back. */
  synced?: boolean;
};

/** Flushes a file, or a directory's list of names, to the disk. */
export function flushToDisk(path: string): void {
  const fd = openSync(path, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** A reader, or a crash, sees the old content or the new and never a mixture. Missing folders are created. */
export function replaceFile(path: string, content: string | Uint8Array, options: ReplaceOptions = {}): void {
  const { like, stagedName = `.simplex-${crypto.randomUUID()}.tmp` } = options;
  mkdirSync(dirname(path), { recursive: true });
  const staged = join(dirname(path), stagedName);
  rmSync(staged, { force: true });
  const file = openSync(staged, 'wx', like ? 0o600 : 0o666);
  try {
    writeFileSync(file, content);
    // Only root may give a file away. Anyone else's copy is their own, and can stay in a group that they belong to.
    if (like?.uid !== undefined && like.gid !== undefined) {
      if (process.geteuid?.() === 0) fchownSync(file, like.uid, like.gid);
      else if (process.getgroups?.().includes(like.gid)) fchownSync(file, -1, like.gid);
    }
    if (like) fchmodSync(file, like.mode & 0o7777);
    fsyncSync(file);
    renameSync(staged, path);
    if (options.synced) flushToDisk(dirname(path));
  } catch (error) {
    rmSync(staged, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}

/** For a file that a person may have linked, or given an owner and mode: those stay. A new one is private. */
export function replaceUserFile(path: string, text: string): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  replaceFile(existing ? realpathSync(path) : path, text, { like: existing ?? { mode: 0o600 } });
}

/** For the worker's own files. The fixed staging name means that kills leave at most one stray file. */
export function replacePrivateFile(path: string, content: string): void {
  replaceFile(path, content, { like: { mode: 0o600 }, stagedName: '.staged.tmp' });
}
