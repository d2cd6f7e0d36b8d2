import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';

/** A reader, or a crash, sees the old content or the new and never a mixture. Missing folders are created. */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  options: { like?: Pick<Stats, 'mode'> & Partial<Pick<Stats, 'uid' | 'gid'>>; stagedName?: string } = {},
): void {
  const { like, stagedName = `.simplex-${crypto.randomUUID()}.tmp` } = options;
  mkdirSync(dirname(path), { recursive: true });
  const staged = join(dirname(path), stagedName);
  const file = openSync(staged, 'w', like ? 0o600 : 0o666);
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
  } catch (error) {
    rmSync(staged, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
}

/** For the worker's own files. The fixed staging name means that kills leave at most one stray file. */
export function replacePrivateFile(path: string, content: string): void {
  replaceFile(path, content, { like: { mode: 0o600 }, stagedName: '.staged.tmp' });
}
