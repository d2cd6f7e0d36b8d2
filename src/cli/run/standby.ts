import { type ChildProcess, spawn } from 'node:child_process';
import { type Assignment, STANDBY_FLAG } from '../../../protocol/standby.ts';
import { environmentWithout } from '../../hub/access/environment.ts';
import type { HostLaunch, Standby } from '../../hub/launch/interface/launcher.ts';
import { selfCommand } from '../../system/self.ts';

/** The runtime reads some variables only as it starts. These are the hub's own, which the worker reads later. */
const READ_LATER = /^SIMPLEX_HUB_/;

/** A built-in worker's process, started before it is known whether it will do. It ends when this process does. */
export class StandbyWorker implements Standby, AsyncDisposable {
  readonly #command = [...selfCommand(), 'worker'];
  readonly #environment = environmentWithout('');
  readonly #ended: Promise<unknown>;
  #child: ChildProcess | undefined;

  constructor() {
    const [program = '', ...args] = [...this.#command, STANDBY_FLAG];
    const child = spawn(program, args, { env: this.#environment, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    child.stdin.on('error', () => {});
    this.#ended = new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
    this.#child = child;
  }

  /** Only if nothing would tell it from one that was spawned now. Otherwise it is dismissed. */
  take({ argv, cwd, env, output }: HostLaunch): ChildProcess | undefined {
    const child = this.#child;
    if (!child || child.stdin?.writableEnded) return undefined;
    const added = Object.entries(env).filter(([name]) => !Object.hasOwn(this.#environment, name));
    const isAlive = child.pid !== undefined && child.exitCode === null && child.signalCode === null;
    const isAlike =
      this.#command.every((word, index) => argv[index] === word) &&
      Object.entries(this.#environment).every(([name, value]) => env[name] === value) &&
      added.every(([name]) => READ_LATER.test(name));
    if (!isAlive || !isAlike) return void child.stdin?.end();
    const args = argv.slice(this.#command.length);
    const assignment: Assignment = { args, cwd, variables: Object.fromEntries(added), output };
    child.stdin?.end(JSON.stringify(assignment));
    this.#child = undefined;
    return child;
  }

  /** Waits for the end of one that was not taken. */
  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#child) return;
    this.#child.stdin?.end();
    await this.#ended;
  }
}
