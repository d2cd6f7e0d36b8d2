import { systemCode } from '../../system/errors.ts';
import { processStartTime } from '../../system/process-identity.ts';
import { type Container, currentBootId, type ProcessRecord } from '../sessions/process-record.ts';
import { askEngine, inspect } from './container.ts';

const RETRY_MS = 100;
/** How long a signal waits for a container that is on its way. One that stays absent is taken to be pulling its image. */
const ARRIVAL_WAIT_MS = { absent: 3000, idle: 15_000, running: 15_000 };

/** `unknown` never permits deleting anything. */
export type Liveness = 'alive' | 'dead' | 'unknown';
export type Command = { argv: string[]; cwd: string; env: Record<string, string> | null };

/** All that the hub asks of a place where workers run. Another engine is another implementation of this. */
export type WorkerHandle = {
  probe(): Promise<Liveness>;
  signal(name: 'SIGTERM' | 'SIGKILL', wholeGroup: boolean): Promise<void>;
  /** The host command that runs `argv` where the worker runs. A `null` env means any. */
  exec(argv: string[], options: { tty: boolean }): Command;
};

function localHandle({ pid, pidStartTime, bootId, cwd }: ProcessRecord): WorkerHandle {
  const liveness = (): Liveness => {
    try {
      if (bootId && bootId !== currentBootId()) return 'dead';
      return pid !== null && pidStartTime !== null && processStartTime(pid) === pidStartTime ? 'alive' : 'dead';
    } catch {
      return 'unknown';
    }
  };
  const send = (target: number, name: string): boolean => {
    try {
      return process.kill(target, name);
    } catch (error) {
      // Another user's process outlasts the ladder, which then reports that the stop failed.
      if (systemCode(error) === 'ESRCH' || systemCode(error) === 'EPERM') return false;
      throw error;
    }
  };
  return {
    probe: async () => liveness(),
    async signal(name, wholeGroup) {
      if (pid === null || liveness() !== 'alive') return;
      // A worker that was daemonized may lead no group, and -1 would mean every process.
      if (!wholeGroup || pid === 1 || !send(-pid, name)) send(pid, name);
    },
    exec: (argv) => ({ argv, cwd, env: null }),
  };
}

/** The engine decides. Its client's process only shows that a container not yet created is on its way. */
function containerHandle(container: Container, client: WorkerHandle): WorkerHandle {
  return {
    async probe() {
      const { state } = await inspect(container);
      return state === 'running' ? 'alive' : state === 'unknown' ? 'unknown' : client.probe();
    },
    // The engine goes on starting a container whose client is killed, so the client is the last resort.
    async signal(name) {
      for (const began = Date.now(); ; await Bun.sleep(RETRY_MS)) {
        const reply = await askEngine(container, ['kill', '--signal', name.slice('SIG'.length), container.name]);
        if (reply.failure === null) return;
        const { state } = await inspect(container);
        if (state === 'unknown' || (state !== 'running' && (await client.probe()) !== 'alive')) return;
        if (Date.now() - began < ARRIVAL_WAIT_MS[state]) continue;
        return state === 'running' ? undefined : client.signal(name, true);
      }
    },
    exec: (argv, { tty }) => ({
      argv: [container.executable, 'exec', ...(tty ? ['-it'] : []), container.name, ...argv],
      cwd: container.cwd,
      env: container.env,
    }),
  };
}

export function handleFor(record: ProcessRecord): WorkerHandle {
  const local = localHandle(record);
  return record.container ? containerHandle(record.container, local) : local;
}
