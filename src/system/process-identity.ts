import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { systemCode } from './errors.ts';

/** Among the flags in /proc/PID/stat: the process will run no more code of its own. */
export const PF_EXITING = 0x4;

/**
 * When a process started, as an opaque string; `null` if it is gone or a zombie. A pid names the same process only
 * while this stays the same. Throws if the system would not say.
 */
export function processStartTime(pid: number): string | null {
  return process.platform === 'linux' ? fromProc(pid) : fromPs(pid);
}

/** Linux counts in hundredths of a second since boot. */
const TICK_MS = 10;

/** Roughly when that was, in epoch ms. */
export function startTimeToEpoch(startTime: string): number {
  if (process.platform !== 'linux') return Date.parse(`${startTime} UTC`);
  return Date.now() - uptime() * 1000 + Number(startTime) * TICK_MS;
}

/** Above 0 if `one` is the later. Unlike `startTimeToEpoch`, it reads no clock. */
export function compareStartTimes(one: string, other: string): number {
  const order = (startTime: string): number => Number(startTime) || startTimeToEpoch(startTime);
  return order(one) - order(other);
}

function fromProc(pid: number): string | null {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The second field is the program's name, which may itself hold spaces and parentheses.
    const [state, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return state === 'Z' || state === 'X' ? null : (rest[18] ?? null);
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ESRCH') return null;
    throw error;
  }
}

function fromPs(pid: number): string | null {
  const ps = spawnSync('/bin/ps', ['-o', 'state=,lstart=', '-p', String(pid)], {
    encoding: 'utf8',
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  if (ps.error) throw ps.error;
  const [state, ...started] = ps.stdout.trim().split(/\s+/);
  return !state || state.startsWith('Z') ? null : started.join(' ');
}
