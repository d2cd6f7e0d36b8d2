import { execFile } from 'node:child_process';
import { quoteWord } from '../../../protocol/shell-quoting.ts';
import type { Terminal, TerminalSize } from '../../../protocol/terminal.ts';
import { HubError } from '../../system/errors.ts';
import type { Command } from '../launch/interface/launcher.ts';
import { noTmux, type Place } from './place.ts';
import {
  BASE_SESSION,
  createWindow,
  LIST_WINDOWS,
  type Listing,
  parseListing,
  viewWindow,
  type WindowAddress,
} from './tmux-commands.ts';

const ANSWER_TIMEOUT_MS = 8000;
const CREATE_TIMEOUT_MS = 30_000;

const NO_SERVER = /^(no server running on |no current target|error connecting to .*\(No such file or directory\))/m;
const NO_CONTAINER =
  /no such container|no container with name|container \S+ is not running|on running containers|"tmux".*not found|pods "\S+" not found|in a completed pod|container not found|does not have a host assigned/i;
const SERVER_LEFT = /server exited|lost server/;
const NO_SHELL = /\/bin\/sh.*(no such file|not found)/i;
const ENGINE_ADDRESS_VARIABLES = ['DOCKER_HOST', 'DOCKER_CONTEXT', 'CONTAINER_HOST', 'CONTAINER_CONNECTION'];

/** Exit codes of `PREPARE`, clear of those that tmux and the engines use. */
const EXIT = { noTmux: 81, oldTmux: 82, noProgram: 83 };

/** Runs where the window will, because only there can the locale and the programs be known. */
const PREPARE = `folder=$1 locale=$2 program=$3; shift 3
cd "$folder" 2>/dev/null
command -v tmux >/dev/null || exit ${EXIT.noTmux}
case $(tmux -V) in 'tmux '[12].* | 'tmux 3.'[01] | 'tmux 3.'[01][a-z]) exit ${EXIT.oldTmux} ;; esac
[ -z "$program" ] || command -v -- "$program" >/dev/null || exit ${EXIT.noProgram}
case \${LC_ALL:-\${LC_CTYPE:-$LANG}} in *[Uu][Tt][Ff]*8*) ;; *) unset LC_ALL; export LC_CTYPE="$locale" ;; esac
exec "$@"`;

/** An engine may size its PTY only after the program has started, and tmux would resize the window twice. */
const SET_FIRST_SIZE = '{ [ "$(stty size)" = "0 0" ] && stty cols "$1" rows "$2"; } 2>/dev/null; shift 2; exec "$@"';

/** `socket` is the path that tmux chose for `label`, once it is known. */
export type TmuxAddress = { label: string; socket: string | null; place: Place };

/** `empty`: there is no server, or no container for one to be in. */
export type Reply = { status: 'ok' | 'empty' | 'unanswered'; stdout: string; problem: string; exitCode: unknown };

export class NoTmuxError extends HubError {
  constructor(message: string) {
    super('unsupported_operation', message);
  }
}

/** The program that a command starts with, where that is plain to see. */
export function programOf(command: Terminal['command']): string | undefined {
  return typeof command === 'string' ? /^\s*([\w./-]+)(?=$|\s+(?![\s(]))/.exec(command)?.[1] : command?.[0];
}

/** Talks to one private tmux server, on the host or through a container engine. */
export class Tmux {
  constructor(
    private readonly address: TmuxAddress,
    private readonly environment: Record<string, string>,
  ) {}

  run(args: string[]): Promise<Reply> {
    return this.#execute([...this.#client(), ...args], ANSWER_TIMEOUT_MS);
  }

  /** `null` if the question could not be answered. */
  async list(): Promise<Listing | null> {
    const reply = await this.run(LIST_WINDOWS);
    return reply.status === 'unanswered' ? null : parseListing(reply.stdout);
  }

  async create(
    terminal: Pick<Terminal, 'id' | 'name' | 'command'>,
    { folder, size }: { folder: string; size: TerminalSize },
  ): Promise<{ windowId: string; socket: string }> {
    const { place } = this.address;
    const program = programOf(terminal.command) ?? '';
    const locale = process.platform === 'darwin' && place.container === null ? 'UTF-8' : 'C.UTF-8';
    const tmux = [...this.#client(), '-f', '/dev/null', ...createWindow(terminal, size)];
    const argv = ['/bin/sh', '-c', PREPARE, 'sh', folder, locale, program, ...tmux];
    let reply = await this.#execute(argv, CREATE_TIMEOUT_MS);
    // A server whose last window has just closed still accepts a client on its way out.
    if (reply.stdout === '' && SERVER_LEFT.test(reply.problem)) reply = await this.#execute(argv, CREATE_TIMEOUT_MS);

    const [, windowId, socket] = /^(@\d+) (.+)$/m.exec(reply.stdout) ?? [];
    if (windowId && socket) return { windowId, socket };
    const where = place.container === null ? 'on the hub’s host' : `in the container ${place.container}`;
    if (reply.exitCode === EXIT.noTmux || NO_SHELL.test(reply.problem)) throw new NoTmuxError(noTmux(place));
    if (reply.exitCode === EXIT.oldTmux) throw new NoTmuxError(`The tmux ${where} is too old. Install 3.2 or newer.`);
    if (reply.exitCode === EXIT.noProgram) {
      throw new HubError('invalid_arguments', `there is no program "${program}" ${where}`);
    }
    throw new HubError('start_failed', `cannot create a terminal ${where}: ${reply.problem}`);
  }

  /** What a viewer's PTY runs. */
  viewCommand(
    window: WindowAddress,
    view: string,
    { cols, rows }: TerminalSize,
  ): Command & { env: Record<string, string> } {
    const { argv, cwd, env } = this.address.place.tty;
    const sizing =
      this.address.place.container === null ? [] : ['/bin/sh', '-c', SET_FIRST_SIZE, 'sh', `${cols}`, `${rows}`];
    return {
      argv: [...argv, ...sizing, ...this.#client(), ...viewWindow(window, view)],
      cwd,
      env: { ...(env ?? this.environment), TERM: 'xterm-256color' },
    };
  }

  /** For a person to paste into a shell on the hub's host. */
  attachCommand(windowId: string): string {
    const { argv, env } = this.address.place.tty;
    const variables = ENGINE_ADDRESS_VARIABLES.flatMap((name) =>
      env?.[name] ? `${name}=${quoteWord(env[name])}` : [],
    );
    const words = [...argv, ...this.#client(), 'attach', '-t', `${BASE_SESSION}:${windowId}`];
    return [...variables, ...words.map(quoteWord)].join(' ');
  }

  /** `-u`, because tmux otherwise trusts the locale to say whether the client reads UTF-8. */
  #client(): string[] {
    const { label, socket } = this.address;
    return ['tmux', '-u', ...(socket === null ? ['-L', label] : ['-S', socket])];
  }

  #execute(words: string[], timeoutMs: number): Promise<Reply> {
    const { container, plain } = this.address.place;
    const [program = '', ...args] = [...plain.argv, ...words];
    const options = { cwd: plain.cwd, env: plain.env ?? this.environment, timeout: timeoutMs };
    return new Promise((resolve) => {
      execFile(program, args, { ...options, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
        if (!error) return resolve({ status: 'ok', stdout, problem: stderr.trim(), exitCode: 0 });
        // Docker prints a failure to start the program on stdout.
        const said = stderr.trim() || stdout.trim() || `${program} failed (${error.code ?? error.signal})`;
        const problem = error.killed ? `no answer in ${timeoutMs / 1000} s` : said;
        const isEmpty = NO_SERVER.test(problem) || (container !== null && NO_CONTAINER.test(problem));
        resolve({ status: isEmpty ? 'empty' : 'unanswered', stdout, problem, exitCode: error.code });
      });
    });
  }
}
