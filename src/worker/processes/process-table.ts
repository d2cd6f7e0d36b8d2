import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { closeSync, statSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { realPath } from '../../system/real-path.ts';
import type { ConfinementPolicy } from '../sandbox/policy/policy.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import type { WrappedCommand } from '../sandbox/wrap.ts';
import type { Environment } from '../settings/secrets.ts';
import { ManagedProcess, type StreamName } from './managed-process.ts';
import { OutputPipe } from './output-pipe.ts';
import { Reaper } from './reaper.ts';

const MAX_PROCESSES = 64;
/** For a process that not even SIGKILL ends, such as another user's. */
const EXIT_WAIT_MS = 500;

/** No person is there to close an editor, turn a page or type a password. Git keeps the message that it has. */
const UNATTENDED: Environment = {
  GIT_EDITOR: 'true',
  EDITOR: 'false',
  VISUAL: 'false',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  DEBIAN_FRONTEND: 'noninteractive',
};

export type Launch = {
  executable: string;
  arguments: string[];
  description: string;
  working_directory?: string | undefined;
  environment: string[];
  inherit_environment: boolean;
  /** Otherwise its input is empty, so that nothing waits for any. */
  takesInput: boolean;
  /** Hears both streams as they come. */
  onOutput?: (text: string) => void;
  /** With `confined`, how a question about the network names it. */
  access: { kind: 'full' } | { kind: 'confined'; command: string; policy: ConfinementPolicy };
};

type Spawned = { child: ChildProcess; output: Record<StreamName, OutputPipe> };

/** The processes that the agent started and has not released. */
export class ProcessTable {
  readonly #environment: Environment;
  readonly #sandbox: SessionSandbox;
  readonly #reaper = new Reaper();
  readonly #retained = new Map<string, ManagedProcess>();
  /** Differs between workers, so that an ID from before a restart names nothing. */
  readonly #prefix = `proc_${crypto.randomUUID().slice(0, 8)}`;
  readonly #onLateEnd: (managed: ManagedProcess) => void;
  readonly #cancelling = new Set<Promise<void>>();
  #started = 0;

  constructor(environment: Environment, sandbox: SessionSandbox, onLateEnd: (managed: ManagedProcess) => void) {
    this.#sandbox = sandbox;
    this.#onLateEnd = onLateEnd;
    this.#environment = environment;
  }

  get all(): ManagedProcess[] {
    return [...this.#retained.values()];
  }

  /** Whether anything that a call started still runs, even if that call has finished. */
  get isBusy(): boolean {
    return this.#reaper.survivors().length > 0;
  }

  /** For the time of a call with full access, so that the guard on confined processes does not undo its work. */
  pauseConfined(): Promise<AsyncDisposable> {
    return this.#sandbox.pause();
  }

  get(id: string): ManagedProcess {
    const found = this.#retained.get(id);
    if (!found) throw new Error(`there is no process ${id}: it was released, or the worker has restarted since`);
    return found;
  }

  /** Forgets a process that has finished, and returns whether it had. */
  release(managed: ManagedProcess): boolean {
    return managed.finished && this.#retained.delete(managed.id);
  }

  /** Signals its whole group, which may outlive it. Returns whether anything received the signal. */
  signal({ pid, confinement }: ManagedProcess, signal: NodeJS.Signals): boolean {
    if (pid === undefined) return false;
    return confinement && signal === 'SIGTERM'
      ? this.#reaper.signalFollowers(pid, signal)
      : this.#reaper.signal(pid, signal);
  }

  /** Ends it and all that it started, and nothing that another call started. */
  async end(managed: ManagedProcess): Promise<void> {
    if (managed.pid !== undefined) await this.#reaper.endTree(managed.pid, managed.id);
    await Promise.race([managed.ended, delay(EXIT_WAIT_MS)]);
  }

  /** For a process that outlives its call. Its end is reported, and `cancel` brings that about while it runs. */
  leaveRunning(managed: ManagedProcess, cancel: AbortSignal | null): void {
    const listening =
      cancel &&
      addAbortListener(cancel, () => {
        const ending = this.end(managed).finally(() => this.#cancelling.delete(ending));
        this.#cancelling.add(ending);
      });
    void managed.ended.then(() => {
      listening?.[Symbol.dispose]();
      this.#onLateEnd(managed);
    });
  }

  /** Resolves when the processes that a cancel is ending have ended. */
  async cancelled(): Promise<void> {
    await Promise.all(this.#cancelling);
  }

  async start(launch: Launch): Promise<ManagedProcess> {
    const { executable, description, working_directory } = launch;
    if (this.#retained.size >= MAX_PROCESSES && !this.all.some((managed) => this.release(managed))) {
      throw new Error(`${MAX_PROCESSES} processes are running; end one with send_process first`);
    }
    // By name, since the folder that the worker started in may have been deleted and made again.
    const cwd = realPath(working_directory || '.');
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
      throw new Error(`working_directory ${working_directory || cwd} is not a directory`);
    }
    const given = launch.environment.map((entry) => entry.split(/=(.*)/s, 2));
    // A top-level bash takes a socket on its input for a remote login and reads ~/.bashrc, which may export keys.
    const inherited = launch.inherit_environment && { ...this.#environment, ...UNATTENDED, SHLVL: '2' };
    const id = `${this.#prefix}_${++this.#started}`;
    const own: Environment = { ...this.#reaper.mark(id), ...Object.fromEntries(given) };
    const env: Environment = { ...inherited, ...own };
    const argv = [executable, ...launch.arguments];
    const program = Bun.which(executable, { cwd, PATH: env.PATH ?? process.env.PATH }) ?? executable;
    const { access } = launch;
    const confined =
      access.kind === 'confined'
        ? await this.#sandbox.confine({
            argv: [program, ...launch.arguments],
            cwd,
            inherited: inherited || {},
            given: own,
            command: access.command,
            policy: access.policy,
          })
        : null;

    const { child, output } = confined
      ? this.#spawnWrapped(confined.wrapped, id, launch)
      : this.#spawn({ program, argv, cwd, env, fds: [] }, launch);
    if (child.pid === undefined) await once(child, 'spawn');
    child.on('exit', () => this.#reaper.sweep());
    const about = { description, working_directory };
    const managed = new ManagedProcess(id, child, output, about, confined?.confinement ?? null);
    this.#retained.set(managed.id, managed);
    return managed;
  }

  close(): Promise<void> {
    return this.#reaper.close();
  }

  /** The wrapper is not yet confined, so it gets no variable that the model chose, such as `LD_PRELOAD`. */
  #spawnWrapped(wrapped: WrappedCommand, id: string, launch: Launch): Spawned {
    using _ = wrapped;
    const { argv, fds } = wrapped;
    return this.#spawn({ program: argv[0] ?? '', argv, cwd: '/', env: this.#reaper.mark(id), fds }, launch);
  }

  #spawn(
    start: { program: string; argv: string[]; cwd: string; env: Environment; fds: number[] },
    { takesInput, onOutput }: Launch,
  ): Spawned {
    const { program, cwd, env, fds } = start;
    const [argv0, ...words] = start.argv;
    const output = { stdout: new OutputPipe(onOutput), stderr: new OutputPipe(onOutput) };
    const stdio: StdioOptions = [
      takesInput ? 'pipe' : 'ignore',
      output.stdout.writeEnd,
      output.stderr.writeEnd,
      ...fds,
    ];
    try {
      const child = this.#reaper.adopt(() => spawn(program, words, { argv0, cwd, env, stdio, detached: true }));
      return { child, output };
    } finally {
      for (const pipe of Object.values(output)) closeSync(pipe.writeEnd);
    }
  }
}
