import { readdirSync, readFileSync } from 'node:fs';
import { systemCode } from './errors.ts';
import { processStartTime } from './process-identity.ts';

function argumentsOf(pid: string): string[] {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
  } catch (error) {
    // It has just ended, or is another user's.
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(systemCode(error) ?? '')) return [];
    throw error;
  }
}

/** The oldest process that has all these arguments, or `null` if none has. Throws where there is no `/proc`. */
export function findProcess(words: string[]): { pid: number; pidStartTime: string } | null {
  const found = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      const argv = argumentsOf(name);
      const pidStartTime = words.every((word) => argv.includes(word)) ? processStartTime(Number(name)) : null;
      return pidStartTime === null ? [] : [{ pid: Number(name), pidStartTime }];
    });
  return found.sort((a, b) => Number(a.pidStartTime) - Number(b.pidStartTime) || a.pid - b.pid)[0] ?? null;
}
