import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { HubError, systemCode } from './errors.ts';

/** A byte-order mark is dropped, unless the text is to be kept exactly. */
export function decodeText(path: string, bytes: Uint8Array, { isVerbatim = false } = {}): string {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: isVerbatim }).decode(bytes);
  } catch (cause) {
    throw new HubError('invalid_configuration', `${path} is not UTF-8 text; save the file as UTF-8`, { cause });
  }
}

/** The file's text without a byte-order mark, or `null` if there is no such file. */
export function readTextFile(path: string, maxBytes: number): string | null {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) return null;
  if (!stats.isFile()) throw new HubError('invalid_configuration', `${path} is not a regular file`);
  if (stats.size > maxBytes) throw new HubError('limit_exceeded', `${path} is larger than ${maxBytes} bytes`);
  return decodeText(path, fs.readFileSync(path));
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
