/** The processes of a check. Each ends when its input does, so none outlives the hub. */
import { type ChildProcess, spawn } from 'node:child_process';
import { linesOf } from '../../../system/lines.ts';
import type { Command } from '../../launch/interface/launcher.ts';

const KEPT_OUTPUT_CHARACTERS = 64 * 1024;
/** What the command left in the background may hold its output open. */
const LAST_OUTPUT_MS = 200;
const REPORT_MS = 50;
const STOP_GRACE_MS = 5000;

/**
 * Runs `$2` in `$1` without the variables that `$3` names, prints its exit code, and ends its process group then or
 * when the input closes. What the command prints goes to standard error.
 */
export const TETHERED_CHECK = `cd "$1" || exit
unset $3
exec 3<&0 </dev/null
(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 &
sh -c "$2" >&2 3<&-
echo "{\\"type\\":\\"exit\\",\\"exitCode\\":$?}"
exec >/dev/null 2>&1
kill -KILL 0`;

export function withoutGitPlaces(environment: Record<string, string>): Record<string, string> {
  const kept = Object.entries(environment).filter(
    ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/.test(name),
  );
  return Object.fromEntries(kept);
}

export function endProcessGroup({ pid }: ChildProcess): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has just ended.
  }
}

export type CheckWires = {
  /** The first line of its input, if it takes one. */
  job?: object;
  signal: AbortSignal;
  onLine(line: string, reply: (answer: object) => void): void;
  /** The end of all that it has printed so far. */
  onOutput(output: string): void;
};

/** Resolves with the end of its output. */
export function runCheckProcess(
  { argv: [program = '', ...args], cwd, env }: Command,
  wires: CheckWires,
): Promise<string> {
  const { job, signal, onLine, onOutput } = wires;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const child = spawn(program, args, { cwd, env: env ?? {}, detached: true });
    const reply = (answer: object): void => void child.stdin.write(`${JSON.stringify(answer)}\n`);
    let output = '';
    let reporter: Timer | undefined;
    let killer: Timer | undefined;
    const shown = (): string => Bun.stripANSI(output).toWellFormed();
    const report = (): void => {
      reporter = undefined;
      onOutput(shown());
    };
    const stop = (): void => {
      child.stdin.destroy();
      killer = setTimeout(() => endProcessGroup(child), STOP_GRACE_MS);
    };
    const finish = (): void => {
      signal.removeEventListener('abort', stop);
      clearTimeout(killer);
      clearTimeout(reporter);
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
      resolve(heard.then(shown));
    };
    child.stdin.on('error', () => {});
    if (job) reply(job);
    const hear = async (): Promise<void> => {
      for await (const line of linesOf(child.stdout)) onLine(line, reply);
    };
    // Reading fails when `finish` closes an output that something in the background holds open.
    const heard = hear().catch(() => {});
    child.stderr.setEncoding('utf8').on('data', (text) => {
      output = (output + text).slice(-KEPT_OUTPUT_CHARACTERS);
      reporter ??= setTimeout(report, REPORT_MS);
    });
    signal.addEventListener('abort', stop);
    child.on('error', reject).on('close', finish);
    child.on('exit', () => setTimeout(finish, LAST_OUTPUT_MS));
  });
}
