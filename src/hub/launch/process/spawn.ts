import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, rmSync } from 'node:fs';
import { PARENT_PID_VARIABLE } from '../../../../protocol/extensions.ts';
import { processStartTime } from '../../../system/process-identity.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { StartedWorker, StartRequest } from '../interface/launcher.ts';
import { PID_FILE_WAIT_MS, type ProcessIdentity, processInPidFile, START_VARIABLE } from './host-process.ts';
import { openOutputFile, outputPathOf } from './output.ts';

const PID_FILE_POLL_MS = 25;

function spawnDetached(session: SessionState, { plan, isTethered, standby }: StartRequest): ChildProcess {
  const [command = '', ...args] = plan.argv;
  const env: Record<string, string> = { ...plan.env, [START_VARIABLE]: session.record.lifecycleId };
  if (isTethered && plan.isBuiltin) env[PARENT_PID_VARIABLE] = String(process.pid);
  const fd = openOutputFile(session.directory);
  try {
    const ready = standby?.take({ argv: plan.argv, cwd: plan.cwd, env, output: outputPathOf(session.directory) });
    return ready ?? spawn(command, args, { cwd: plan.cwd, env, detached: true, stdio: ['ignore', fd, fd] });
  } finally {
    closeSync(fd);
  }
}

async function waitForPidFile(path: string, wrapper: ChildProcess): Promise<ProcessIdentity> {
  for (const deadline = Date.now() + PID_FILE_WAIT_MS; Date.now() < deadline; await Bun.sleep(PID_FILE_POLL_MS)) {
    const named = processInPidFile(path);
    if (named) return named;
    if (wrapper.exitCode || wrapper.signalCode) break;
  }
  throw new Error(`the launcher left no running process's pid in ${path}`);
}

/** Runs the plan's command on the hub's host. That is the worker, a wrapper that daemonizes it, or an engine's client. */
export async function spawnOnHost(session: SessionState, request: StartRequest): Promise<StartedWorker> {
  const { ref } = request.plan;
  const { pidFile } = ref.host;
  request.begin();
  if (pidFile) rmSync(pidFile, { force: true });
  const child = spawnDetached(session, request);
  if (child.pid === undefined) throw (await once(child, 'error'))[0];
  child.unref();
  child.once('exit', (exitCode, signal) => request.onExit({ exitCode, signal }));
  const spawned = { ...ref, host: { ...ref.host, pid: child.pid, pidStartTime: processStartTime(child.pid) } };
  if (!pidFile) return { ref: spawned, reportsExit: true };

  request.onProgress(spawned);
  const worker = await waitForPidFile(pidFile, child);
  return { ref: { ...ref, host: { ...ref.host, ...worker, pidFile: null } }, reportsExit: worker.pid === child.pid };
}
