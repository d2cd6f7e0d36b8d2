import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { systemCode } from './errors.ts';
import { compareStartTimes, processStartTime } from './process-identity.ts';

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

/** A process matches if its environment has the `NAME=value`, or if its arguments have all the words. */
export type ProcessMarks = { variable: string; words: string[] };

function matchesInProc({ variable, words }: ProcessMarks): number[] {
  const isMatch = (pid: string): boolean => {
    const argv = readAbout(pid, 'cmdline').split('\0');
    return words.every((word) => argv.includes(word)) || readAbout(pid, 'environ').split('\0').includes(variable);
  };
  return allPids().filter(isMatch).map(Number);
}

function matchesInPs(marks: ProcessMarks): number[] {
  const listing = execFileSync('/bin/ps', ['-AEww', '-o', 'pid=,command='], { encoding: 'utf8', maxBuffer: 2 ** 28 });
  return matchesInListing(listing, marks);
}

/** Each line has a pid, and then the arguments and the environment. */
export function matchesInListing(listing: string, { variable, words }: ProcessMarks): number[] {
  const has = (line: string, word: string): boolean => `${line.trimStart()} `.includes(` ${word} `);
  const isMatch = (line: string): boolean => has(line, variable) || words.every((word) => has(line, word));
  return listing
    .split('\n')
    .filter(isMatch)
    .map((line) => Number.parseInt(line, 10));
}

/** The oldest process that matches, or `null` if none does. Throws if the system would not say. */
export function findProcess(marks: ProcessMarks): { pid: number; pidStartTime: string } | null {
  const pids = process.platform === 'linux' ? matchesInProc(marks) : matchesInPs(marks);
  const found = pids.flatMap((pid) => {
    const pidStartTime = pid === process.pid ? null : processStartTime(pid);
    return pidStartTime === null ? [] : [{ pid, pidStartTime }];
  });
  return found.sort((a, b) => compareStartTimes(a.pidStartTime, b.pidStartTime) || a.pid - b.pid)[0] ?? null;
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
