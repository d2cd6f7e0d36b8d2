import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { HubError, systemCode } from './errors.ts';

/** The file's text without a byte-order mark, or `null` if there is no such file. */
export function readText(path: string, maxBytes: number): string | null {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) return null;
  if (!stats.isFile()) throw new HubError('invalid_configuration', `${path} is not a regular file`);
  if (stats.size > maxBytes) throw new HubError('limit_exceeded', `${path} is larger than ${maxBytes} bytes`);
  return new TextDecoder().decode(fs.readFileSync(path));
}

/** Replaces a file by rename. An existing file keeps its owner and mode; a new one is private. */
export function writeAtomically(path: string, text: string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  const existing = fs.statSync(path, { throwIfNoEntry: false });
  const target = existing ? fs.realpathSync(path) : path;
  const staged = `${target}.${randomUUID()}.tmp`;
  const fd = fs.openSync(staged, 'wx', 0o600);
  try {
    fs.writeFileSync(fd, text);
    if (existing) {
      const own = fs.fstatSync(fd);
      if (own.uid !== existing.uid || own.gid !== existing.gid) fs.fchownSync(fd, existing.uid, existing.gid);
      fs.fchmodSync(fd, existing.mode & 0o7777);
    }
    fs.fsyncSync(fd);
    fs.renameSync(staged, target);
  } catch (error) {
    fs.rmSync(staged, { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** Resolves a path as a person would type it, a leading `~` included. */
export function resolveUserPath(base: string, path: string): string {
  return path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(1)) : resolve(base, path);
}

export function isDirectory(path: string): boolean {
  try {
    return fs.statSync(path).isDirectory();
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return false;
    throw error;
  }
}
