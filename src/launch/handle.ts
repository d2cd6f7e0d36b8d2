import { systemCode } from '../errors.ts';
import { processStartTime } from '../platform/process-identity.ts';
import { askEngine, inspect } from './container.ts';
import { type Container, currentBootId, type ProcessRecord } from './process-record.ts';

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
      if (systemCode(error) === 'ESRCH') return false;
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
      return state === 'not-running' ? client.probe() : state === 'running' ? 'alive' : 'unknown';
    },
    async signal(name) {
      const reply = await askEngine(container, ['kill', '--signal', name.slice('SIG'.length), container.name]);
      if (reply.failure !== null && (await inspect(container)).state === 'not-running') await client.signal(name, true);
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
