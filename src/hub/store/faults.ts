/** The two ways in which storage fails that a person can mend: no space, and damage. */
import { dirname } from 'node:path';
import { systemCode } from '../../system/errors.ts';

export const WAY_BACK =
  'stop the hub, move the directory aside and unpack a backup in its place. ' +
  'If you have none, "simplex-hub backup --salvage FILE" first makes one of what can be read';

/** Named as SQLite names the damage that it finds itself, so that one test serves both. */
export class DamageError extends Error {
  readonly code = 'SQLITE_CORRUPT';
}

export function isDamage(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(systemCode(error) ?? '');
}

/** SQLite reports a quota as a failed write, and no room for its index of the log as a failed resize. */
export function isOutOfSpace(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_(WRITE|SHMSIZE))$/.test(systemCode(error) ?? '');
}

export function describeDamage(path: string, problem: string): string {
  return `${path} is damaged (${problem}). To get back, ${WAY_BACK}`;
}

export function describeFullDisk(path: string): string {
  return `the disk that holds ${dirname(path)} is full. Free a few MiB anywhere on it, as by deleting sessions/*/logs there`;
}
