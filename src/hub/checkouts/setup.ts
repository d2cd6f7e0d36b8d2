import { spawn } from 'node:child_process';
import type { Verdict } from '../../../protocol/approvals.ts';
import { POD_WORKSPACE } from '../../../protocol/kubernetes.ts';
import { isOpen } from '../../../protocol/requests.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { NOBODY_ASKED } from '../approvals/unattended.ts';
import type { SessionFiles } from '../config/session-files.ts';
import { launchDestinationOf } from '../launch/container/command.ts';
import type { Command } from '../launch/interface/launcher.ts';
import { launcherOf } from '../launch/launchers.ts';
import { templateOf } from '../launch/workspace.ts';
import { isAlive } from '../sessions/process-record.ts';
import { isStartedElsewhere, type SessionState } from '../sessions/session.ts';
import type { Checkouts } from './checkouts.ts';
import { whileRecordingMade } from './ignored-files.ts';
import { type ProjectCommands, readProject } from './project.ts';
import type { Task } from './task.ts';

const TIMEOUT_MS = 30 * 60_000;
const KEPT_OUTPUT_BYTES = 64 * 1024;
/** What the command left in the background may hold its output open. */
const LAST_OUTPUT_MS = 200;
/** Runs `$2` in `$1`, and ends its process group if our end of the input closes first, as when the hub is killed. */
const TETHERED = `cd "$1" || exit
exec 3<&0 </dev/null
(read -r _ <&3; kill -TERM 0) >/dev/null 2>&1 &
sh -c "$2" 2>&1 3<&-
status=$?
kill $! 2>/dev/null
exit $status`;

export type SetupOptions = {
  checkouts: Checkouts;
  commands: ProjectCommands;
  files: SessionFiles;
  environment: Record<string, string>;
};

type Ending = { exitCode: number | null; output: string };

function execute({ argv: [program = '', ...args], cwd, env }: Command, signal: AbortSignal): Promise<Ending> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return resolve({ exitCode: null, output: '' });
    const child = spawn(program, args, { cwd, env: env ?? {}, detached: true });
    let output = Buffer.alloc(0);
    const keep = (chunk: Buffer): void => {
      output = Buffer.concat([output, chunk]).subarray(-KEPT_OUTPUT_BYTES);
    };
    const finish = (): void => resolve({ exitCode: child.exitCode, output: Bun.stripANSI(output.toString()) });
    const stop = (): void => {
      child.stdin.destroy();
      child.kill();
    };
    child.stdout.on('data', keep);
    child.stderr.on('data', keep);
    signal.addEventListener('abort', stop);
    child.on('error', reject).on('close', finish);
    child.on('exit', () => setTimeout(finish, LAST_OUTPUT_MS));
  });
}

/** Runs a project's setup command in a new checkout, where the agent's commands would run. */
export class Setup {
  readonly #closing = new AbortController();

  constructor(private readonly options: SetupOptions) {}

  /** The next hub starts over with any that this cuts short. */
  close(): void {
    this.#closing.abort();
  }

  /** Call it once the worker has reported. False if the worker or the message went away first. */
  async run(session: SessionState): Promise<boolean> {
    const task = this.options.checkouts.taskOf(session);
    if (!task || (session.record.checkout?.setup ?? 'done') === 'done') return true;
    const needless = new AbortController();
    const signal = AbortSignal.any([needless.signal, this.#closing.signal]);
    const check = (): void => {
      if (!session.live.connected || session.record.hold || !session.requests.some(isOpen)) needless.abort();
    };
    const unlisten = session.changed.listen(check);
    let isUnasked = false;
    try {
      check();
      const refusal = await this.#attempt(task, signal);
      isUnasked = !!refusal && (refusal.decidedBy.by === 'mode' || refusal.reason.startsWith(NOBODY_ASKED));
    } catch (error) {
      task.say('setup', `The setup command did not run: ${errorMessage(error)}`);
    } finally {
      unlisten();
    }
    if (!signal.aborted) task.updateCheckout({ setup: isUnasked ? 'unasked' : 'done' });
    return !signal.aborted;
  }

  /** Gives the refusal, if there was one. */
  async #attempt(task: Task, signal: AbortSignal): Promise<Verdict | undefined> {
    const { checkouts, commands } = this.options;
    const { setup: command } = await readProject(task);
    if (command === undefined) return;
    const where = this.#placed(task, command);
    await checkouts.now(task.session);
    // The same words now run other scripts than those that were approved.
    const isEdited = task.tracking.summary?.files !== 0;
    const askAgain = isEdited ? 'The task has changed files since, which the command may run' : undefined;
    if (signal.aborted) return;
    const refusal = await commands.refusalOf(task, { purpose: 'setup', command, askAgain, signal });
    if (signal.aborted) return;
    if (refusal) task.say('setup', `The setup command was not approved, and did not run: ${refusal.reason}`);
    else await this.#execute(task, command, where, signal);
    return refusal ?? undefined;
  }

  async #execute(task: Task, command: string, where: Command, signal: AbortSignal): Promise<void> {
    const { checkouts } = this.options;
    task.say('setup', `Running the setup command: ${command}`, { tone: 'info' });
    const limit = AbortSignal.timeout(TIMEOUT_MS);
    const { exitCode, output: detail } = await whileRecordingMade(task, () =>
      execute(where, AbortSignal.any([signal, limit])),
    );
    if (task.onClaim)
      await checkouts.withTask(task.session, () => task.checkpoint('review', { occasion: 'after-setup' }));
    if (signal.aborted)
      return task.say('setup', 'The setup command was stopped, and runs again before the next message.', { detail });
    if (exitCode === 0) return task.say('setup', 'The setup command succeeded.', { tone: 'info', detail });
    const how = limit.aborted
      ? `was stopped after ${TIMEOUT_MS / 60_000} minutes`
      : `failed with exit code ${exitCode}`;
    task.say('setup', `The setup command ${how}.`, { detail });
    task.tellAgent(`The project's setup command ${how}, so this checkout may lack something: ${command}`);
  }

  #placed({ session, checkout }: Task, command: string): Command {
    const { files, environment } = this.options;
    const { process } = session.record;
    const launch = files.launchOf(session);
    const isOnHost = launchDestinationOf(templateOf(launch)).kind === 'host';
    if (!isAlive(process) || isStartedElsewhere(session) || (process.ref.kind === 'process' && !isOnHost)) {
      throw new Error('the hub cannot run a command where this worker is; have the agent run it');
    }
    if (process.ref.kind === 'pod') {
      const argv = ['sh', '-c', TETHERED, 'sh', POD_WORKSPACE, command];
      return { ...launcherOf(session).exec(argv, { tty: false, input: true }), env: environment };
    }
    const line = isOnHost ? [TETHERED] : ['cd "$1" && exec sh -c "$2" 2>&1 </dev/null'];
    const placed = launcherOf(session).exec(['sh', '-c', ...line, 'sh', checkout.path, command], { tty: false });
    const inherited = Object.entries({ ...environment, ...launch.env });
    const withoutGitPlaces = inherited.filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/.test(name));
    return { ...placed, env: placed.env ?? Object.fromEntries(withoutGitPlaces) };
  }
}
