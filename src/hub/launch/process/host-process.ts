/** Finding, probing and signalling the process that a start left on the hub's host. */
import { statSync } from 'node:fs';
import { systemCode } from '../../../system/errors.ts';
import { readTextFile } from '../../../system/files.ts';
import { findProcess } from '../../../system/find-process.ts';
import { processStartTime, startTimeToEpoch } from '../../../system/process-identity.ts';
import { workerFilePath } from '../../config/saved-files.ts';
import { currentBootId, type HostProcess } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { Liveness } from '../interface/launcher.ts';

/** Holds the start's id in the environment of whatever it spawns, so that a later hub can find that without a pid. */
export const START_VARIABLE = 'SIMPLEX_HUB_START_ID';
export const PID_FILE_WAIT_MS = 10_000;
/** File times and process start times are both coarse. */
const CLOCK_SLACK_MS = 2000;

export type ProcessIdentity = { pid: number; pidStartTime: string };

/** The running process that the file names, if any. */
export function processInPidFile(path: string): ProcessIdentity | null {
  const pid = Number(readTextFile(path, 64)?.trim());
  const pidStartTime = Number.isInteger(pid) && pid > 1 && pid !== process.pid ? processStartTime(pid) : null;
  return pidStartTime === null ? null : { pid, pidStartTime };
}

/** A file that nobody saw being written may be an earlier start's, or its pid may have passed to a stranger. */
function processInUnwatchedFile(path: string, startedAt: number): ProcessIdentity | null {
  const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const named = writtenAt > startedAt - CLOCK_SLACK_MS ? processInPidFile(path) : null;
  return named && startTimeToEpoch(named.pidStartTime) < writtenAt + CLOCK_SLACK_MS ? named : null;
}

function isRunning({ pid, pidStartTime }: HostProcess): boolean {
  return pid !== null && pidStartTime !== null && processStartTime(pid) === pidStartTime;
}

/** Learns what a hub that died during the start had no time to. */
function completed({ id, directory, record }: SessionState, host: HostProcess): HostProcess {
  const named = host.pidFile && processInUnwatchedFile(host.pidFile, record.process?.startedAt ?? 0);
  if (named) return { ...host, ...named, pidFile: null };
  const isKnown = host.pid !== null && (host.pidFile === null || isRunning(host));
  if (isKnown) return host;
  // A launcher may empty the environment, and then the worker's flags still tell.
  const found = findProcess({
    variable: `${START_VARIABLE}=${record.lifecycleId}`,
    words: [id, workerFilePath(directory)],
  });
  return { ...host, ...found };
}

export function probeHost(session: SessionState, recorded: HostProcess): { liveness: Liveness; host: HostProcess } {
  try {
    if (recorded.bootId && recorded.bootId !== currentBootId()) return { liveness: 'dead', host: recorded };
    const host = completed(session, recorded);
    if (isRunning(host)) return { liveness: 'alive', host };
    const { startedAt = 0, stopRequested } = session.record.process ?? {};
    const mayYetAppear = host.pidFile !== null && !stopRequested && Date.now() < startedAt + PID_FILE_WAIT_MS;
    return { liveness: mayYetAppear ? 'unknown' : 'dead', host };
  } catch {
    return { liveness: 'unknown', host: recorded };
  }
}

function send(target: number, name: string): boolean {
  try {
    return process.kill(target, name);
  } catch (error) {
    // Another user's process outlasts the ladder, which then reports that the stop failed.
    if (systemCode(error) === 'ESRCH' || systemCode(error) === 'EPERM') return false;
    throw error;
  }
}

export function signalHost(session: SessionState, recorded: HostProcess, name: string, wholeGroup: boolean): void {
  const { liveness, host } = probeHost(session, recorded);
  if (host.pid === null || liveness !== 'alive') return;
  // A worker that was daemonized may lead no group, and -1 would mean every process.
  if (!wholeGroup || host.pid === 1 || !send(-host.pid, name)) send(host.pid, name);
}
