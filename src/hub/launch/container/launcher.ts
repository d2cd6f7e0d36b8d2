import type { WorkerRef } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { Launcher } from '../interface/launcher.ts';
import { probeHost, signalHost } from '../process/host-process.ts';
import { onHubDisk } from '../process/launcher.ts';
import { spawnOnHost } from '../process/spawn.ts';
import { tether } from '../process/tether.ts';
import { askEngine, inspect, requireFreeName } from './engine.ts';

const PROBE_INTERVAL_MS = 2000;
const RETRY_MS = 100;
/** How long a signal waits for a container that is on its way. One that stays absent is taken to be pulling its image. */
const ARRIVAL_WAIT_MS = { absent: 3000, idle: 15_000, running: 15_000 };
const ENGINE_SILENT = 'the container engine does not answer, so the worker may or may not be running';

/** The engine decides. Its client's process only shows that a container not yet created is on its way. */
export function containerLauncher(session: SessionState, ref: Extract<WorkerRef, { kind: 'container' }>): Launcher {
  const { container } = ref;
  return {
    ...onHubDisk(session),
    probeIntervalMs: PROBE_INTERVAL_MS,
    async start(request) {
      await requireFreeName(container);
      const started = await spawnOnHost(session, request);
      if (!request.isTethered) return started;
      const untether = tether('exec "$0" kill "$1"', [container.executable, container.name], container.env);
      return { ...started, untether };
    },
    async probe() {
      const { state } = await inspect(container);
      const client = probeHost(session, ref.host);
      const liveness = state === 'running' ? 'alive' : state === 'unknown' ? 'unknown' : client.liveness;
      return { liveness, ref: { ...ref, host: client.host }, trouble: state === 'unknown' ? ENGINE_SILENT : null };
    },
    // The engine goes on starting a container whose client is killed, so the client is the last resort.
    async signal(name) {
      for (const began = Date.now(); ; await Bun.sleep(RETRY_MS)) {
        const reply = await askEngine(container, ['kill', '--signal', name.slice('SIG'.length), container.name]);
        if (reply.failure === null) return;
        const { state } = await inspect(container);
        if (state === 'unknown' || (state !== 'running' && probeHost(session, ref.host).liveness !== 'alive')) return;
        if (Date.now() - began < ARRIVAL_WAIT_MS[state]) continue;
        return state === 'running' ? undefined : signalHost(session, ref.host, name, true);
      }
    },
    exec: (argv, { tty, input = tty }) => ({
      argv: [container.executable, 'exec', ...(input ? [tty ? '-it' : '-i'] : []), container.name, ...argv],
      cwd: container.cwd,
      env: container.env,
    }),
  };
}
