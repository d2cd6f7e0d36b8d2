import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { constants } from 'node:os';
import type { ToolBlock } from '../../../protocol/tool-text.ts';
import { CappedOutput } from './capped-output.ts';
import { sendSignal } from './reaper.ts';

export const STREAMS = ['stdout', 'stderr'] as const;
export type StreamName = (typeof STREAMS)[number];

/** A background child keeps the pipes open after its parent's exit, so their end is not waited for. */
const DRAIN_MS = 200;
const MAX_QUEUED_INPUT_BYTES = 4 * 1024 * 1024;

/** A child process and what it has printed. */
export class ManagedProcess {
  readonly id: string;
  /** Resolves once it has exited and its output is in. */
  readonly ended: Promise<void>;
  finished = false;
  /** Whether a report has told the model that it finished. */
  endReported = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #about: { description: string; working_directory?: string };
  readonly #startedAt = Date.now();
  readonly #all = { stdout: new CappedOutput(), stderr: new CappedOutput() };
  readonly #unread = { stdout: new CappedOutput(), stderr: new CappedOutput() };
  #exit: { code: number; at: number } | undefined;
  #outputComplete = false;

  constructor(
    id: string,
    child: ChildProcessWithoutNullStreams,
    about: { description: string; working_directory?: string },
  ) {
    this.id = id;
    this.#child = child;
    this.#about = about;
    child.stdin.on('error', () => {});
    for (const name of STREAMS) {
      child[name].setEncoding('utf8').on('data', (text: string) => {
        this.#all[name].append(text);
        this.#unread[name].append(text);
      });
    }
    this.ended = new Promise((resolve) => {
      const finish = (): void => {
        this.finished = true;
        resolve();
      };
      child.on('exit', (code, signal) => {
        this.#exit = { code: code ?? 128 + (signal ? constants.signals[signal] : 0), at: Date.now() };
        setTimeout(finish, DRAIN_MS);
      });
      child.on('close', () => {
        this.#outputComplete = true;
        finish();
      });
    });
  }

  get state(): 'running' | 'exited' {
    return this.#exit ? 'exited' : 'running';
  }

  report(): Record<string, unknown> {
    this.endReported = this.finished;
    return {
      session_id: this.id,
      state: this.state,
      exit_code: this.#exit?.code,
      ...this.#about,
      pid: this.#child.pid,
      running_milliseconds: (this.#exit?.at ?? Date.now()) - this.#startedAt,
      finished: this.finished,
      output_complete: this.#outputComplete,
    };
  }

  /** What was printed since the last read, or with `full` since the start. */
  read(name: StreamName, full = false): ToolBlock & { bytes: number } {
    const output = full ? this.#all[name] : this.#unread[name];
    this.#unread[name] = new CappedOutput();
    return { name, ...output.read(), bytes: output.bytes };
  }

  write(input: string): void {
    const { stdin } = this.#child;
    if (!stdin.writable || this.#exit) throw new Error(`the input of ${this.id} is closed`);
    if (stdin.writableLength > MAX_QUEUED_INPUT_BYTES) throw new Error(`${this.id} is not reading its input`);
    stdin.write(input);
  }

  closeInput(): void {
    this.#child.stdin.end();
  }

  /** Signals the whole group, while something shows that the group is still this process's. */
  signal(signal: NodeJS.Signals): boolean {
    const { pid } = this.#child;
    return pid !== undefined && !this.#outputComplete && sendSignal(-pid, signal);
  }
}
