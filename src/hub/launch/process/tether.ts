import { spawn } from 'node:child_process';

/**
 * Runs a script when the hub dies, however it dies: a shell waits on a pipe that only the hub holds open. `args` are
 * its `$0` and so on. Returns the function that dismisses it.
 */
export function tether(script: string, args: string[], env: Record<string, string>): () => void {
  const guard = spawn('/bin/sh', ['-c', `read _; ${script}`, ...args], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env,
  });
  guard.on('error', () => {});
  return () => guard.kill('SIGKILL');
}
