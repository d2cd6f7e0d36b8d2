import { spawn } from 'node:child_process';
import type { ProcessRecord } from '../sessions/process-record.ts';

/**
 * Ends a worker when the hub dies, however it dies: a shell waits on a pipe that only the hub holds open.
 * Returns the function that dismisses it.
 */
export function tether({ pid, container }: ProcessRecord): () => void {
  const [script, ...args] = container
    ? ['read _; exec "$0" kill "$1"', container.executable, container.name]
    : ['read _; kill -TERM "-$0" || kill -TERM "$0"', String(pid)];
  const guard = spawn('/bin/sh', ['-c', script ?? '', ...args], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: container?.env ?? {},
  });
  guard.on('error', () => {});
  return () => guard.kill('SIGKILL');
}
