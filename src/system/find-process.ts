import { readdirSync, readFileSync } from 'node:fs';
import { systemCode } from './errors.ts';
import { processStartTime } from './process-identity.ts';

function readAbout(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    // It has just ended, or is another user's.
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(systemCode(error) ?? '')) return '';
    throw error;
  }
}

function allPids(): string[] {
  return readdirSync('/proc').filter((name) => /^\d+$/.test(name));
}

/** The oldest process that has all these arguments, or `null` if none has. Throws where there is no `/proc`. */
export function findProcess(words: string[]): { pid: number; pidStartTime: string } | null {
  const found = allPids().flatMap((name) => {
    const argv = readAbout(name, 'cmdline').split('\0');
    const pidStartTime = words.every((word) => argv.includes(word)) ? processStartTime(Number(name)) : null;
    return pidStartTime === null ? [] : [{ pid: Number(name), pidStartTime }];
  });
  return found.sort((a, b) => Number(a.pidStartTime) - Number(b.pidStartTime) || a.pid - b.pid)[0] ?? null;
}

/** Whether any process is a child of this one, or is left in the session that it leads. Throws without `/proc`. */
export function hasDescendants(pid: number): boolean {
  const own = String(pid);
  return allPids().some((other) => {
    const stat = readAbout(other, 'stat');
    const [state, parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return other !== own && state !== 'Z' && (parent === own || session === own);
  });
}
