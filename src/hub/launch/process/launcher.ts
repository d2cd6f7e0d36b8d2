import { rm } from 'node:fs/promises';
import { GuardedFolder } from '../../../system/guarded-folder.ts';
import type { WorkerRef } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { Launcher } from '../interface/launcher.ts';
import { probeHost, signalHost } from './host-process.ts';
import { OutputFile } from './output.ts';
import { spawnOnHost } from './spawn.ts';
import { tether } from './tether.ts';

/** For a worker whose files are in its session's folder, on the hub's own disk. */
export function onHubDisk({ directory }: SessionState): Pick<Launcher, 'output' | 'read' | 'remove'> {
  return {
    output: (limits) => new OutputFile(directory, limits),
    read: async (path, maxBytes) => new GuardedFolder(directory).read(path, maxBytes),
    remove: () => rm(directory, { recursive: true, force: true, maxRetries: 3 }),
  };
}

export function processLauncher(session: SessionState, ref: Extract<WorkerRef, { kind: 'process' }>): Launcher {
  return {
    ...onHubDisk(session),
    probeIntervalMs: 0,
    async start(request) {
      const started = await spawnOnHost(session, request);
      // The built-in worker watches its parent by itself.
      if (!request.isTethered || request.plan.isBuiltin) return started;
      return { ...started, untether: tether('kill -TERM "-$0" || kill -TERM "$0"', [`${started.ref.host.pid}`], {}) };
    },
    async probe() {
      const { liveness, host } = probeHost(session, ref.host);
      return { liveness, ref: { ...ref, host }, trouble: null };
    },
    signal: async (name, wholeGroup) => signalHost(session, ref.host, name, wholeGroup),
    exec: (argv) => ({ argv, cwd: '/', env: null }),
  };
}
