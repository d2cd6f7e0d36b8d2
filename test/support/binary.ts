import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BINARY = `${ROOT}release/out/simplex-hub`;

/** Starts the compiled binary and collects its output. Disposing of it kills it. */
export function launch(args, { binary = BINARY, env = {}, input = undefined, ...options } = {}) {
  const child = spawn(binary, args, { ...options, env: { ...process.env, ...env } });
  const running = {
    child,
    stdout: '',
    stderr: '',
    exited: once(child, 'close').then(([code, signal]) => ({
      code,
      signal,
      stdout: running.stdout,
      stderr: running.stderr,
    })),
    async [Symbol.asyncDispose]() {
      child.kill('SIGKILL');
      await running.exited;
    },
  };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      running[name] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  return running;
}

/** Runs the compiled binary to its end. */
export function run(args, options = {}) {
  return launch(args, options).exited;
}
