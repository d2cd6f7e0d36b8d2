import { type SessionSpec, sessionSpecSchema } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { selectionIn } from '../config/saved-files.ts';
import { managementEnvironment } from '../launch/container/engine.ts';
import { OutputFile } from '../launch/process/output.ts';
import { liveRecord, type ProcessRecord, unstartedHost, type WorkerRef } from '../sessions/process-record.ts';
import { newSessionRecord, type SessionRecord } from '../sessions/session.ts';
import type { SavedProcess, SavedSession } from './hub-file.ts';

/** Found on PATH, where `install-worker` puts it. */
const WORKER_PROGRAM = 'simplex_worker';

function refOf(saved: SavedProcess): WorkerRef {
  const awaited = saved.state === 'starting' ? saved.pid_file : null;
  const host = { ...unstartedHost(awaited), pid: saved.pid, pidStartTime: saved.pid_start_time };
  if (!saved.docker_management) return { kind: 'process', host };
  const { executable, cwd, name, env, passThrough } = saved.docker_management;
  // An old record holds the hub's whole environment, keys included.
  return {
    kind: 'container',
    host,
    container: { executable, cwd, name, env: managementEnvironment(env, passThrough) },
  };
}

function processRecord(saved: SavedProcess, token: string, directory: string, settings: Settings): ProcessRecord {
  const { state } = saved;
  const { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs } = settings.worker;
  const launch = {
    argv: [saved.command, ...saved.args],
    secrets: [token],
    cwd: saved.cwd || directory,
    ref: refOf(saved),
    ladder: { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs },
    confirmationTimeoutMs: null,
  };
  const hasEnded = state === 'stopped' || state === 'exited' || state === 'failed';
  return {
    ...liveRecord(launch, new OutputFile(directory, settings.limits).path),
    state,
    startedAt: saved.started_at ?? Date.now(),
    // When it ended was not saved.
    exitedAt: hasEnded ? (saved.started_at ?? Date.now()) : null,
    stopRequested: state === 'stopping' || state === 'stopped',
  };
}

/** The launcher that the original hub would use: the one in the settings, and without one the C++ worker. */
function originalLaunch({ process }: SavedSession, { launcher, worker }: Settings): SessionRecord['importedLaunch'] {
  if (launcher.kind !== 'builtin') return { launcher, bin: worker.bin };
  const lastRun = process?.args[0] === '--config' && process.args[2] === '--session' ? process.command : '';
  return { launcher: { ...launcher, kind: 'simplex-worker' }, bin: lastRun || WORKER_PROGRAM };
}

/** The original stores a spec unchecked, so a field that no start could use is left out. */
function usableSpec(spec: SavedSession['spec']): SessionSpec {
  const fields = Object.entries(spec ?? {});
  return Object.fromEntries(fields.filter(([key, value]) => sessionSpecSchema.safeParse({ [key]: value }).success));
}

export function sessionRecord(saved: SavedSession, directory: string, settings: Settings): SessionRecord {
  const fresh = newSessionRecord({ ...usableSpec(saved.spec), ...selectionIn(directory) });
  const token = saved.token || fresh.token;
  return {
    ...fresh,
    token,
    createdAt: saved.created_at ?? fresh.createdAt,
    lifecycleId: saved.lifecycle_id,
    process: saved.process ? processRecord(saved.process, token, directory, settings) : null,
    importedLaunch: originalLaunch(saved, settings),
  };
}
