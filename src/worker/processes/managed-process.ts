import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import type { ToolBlock } from '../../../protocol/tool-text.ts';
import type { Confinement } from '../sandbox/confinement.ts';
import type { OutputPipe } from './output-pipe.ts';

export const STREAMS = ['stdout', 'stderr'] as const;
export type StreamName = (typeof STREAMS)[number];

/** A background child keeps the pipes open after its parent's exit, so their end is not waited for. */
const DRAIN_MS = 200;
const MAX_QUEUED_INPUT_BYTES = 4 * 1024 * 1024;
const ASK_AGAIN = 'If the task needs that, say so, or repeat the call with full_access and the reason.';

/** A child process and what it has printed. */
export class ManagedProcess {
  readonly id: string;
  /** Resolves once it has exited and its output is in. */
  readonly ended: Promise<void>;
  /** `null` if it runs with full access. */
  readonly confinement: Confinement | null;
  finished = false;
  /** Whether a report has told the model that it finished. */
  endReported = false;
  readonly #child: ChildProcess;
  readonly #about: { description: string; working_directory?: string };
  readonly #startedAt = Date.now();
  readonly #output: Record<StreamName, OutputPipe>;
  #exit: { code: number; at: number } | undefined;
  #outputComplete = false;

  constructor(
    id: string,
    child: ChildProcess,
    output: Record<StreamName, OutputPipe>,
    about: { description: string; working_directory?: string },
    confinement: Confinement | null,
  ) {
    this.confinement = confinement;
    this.id = id;
    this.#child = child;
    this.#about = about;
    this.#output = output;
    child.stdin?.on('error', () => {});
    const drained = Promise.all(STREAMS.map((name) => output[name].closed)).then(() => (this.#outputComplete = true));
    this.ended = new Promise((resolve) => {
      child.on('exit', async (code, signal) => {
        this.#exit = { code: code ?? 128 + (signal ? constants.signals[signal] : 0), at: Date.now() };
        await Promise.race([drained, delay(DRAIN_MS)]);
        await confinement?.settle();
        this.finished = true;
        resolve();
      });
    });
  }

  get state(): 'running' | 'exited' {
    return this.#exit ? 'exited' : 'running';
  }

  get exitCode(): number | undefined {
    return this.#exit?.code;
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  report(): Record<string, unknown> {
    this.endReported = this.finished;
    const notes = this.confinement?.takeNotes() ?? [];
    return {
      session_id: this.id,
      state: this.state,
      exit_code: this.#exit?.code,
      ...this.#about,
      pid: this.pid,
      running_milliseconds: (this.#exit?.at ?? Date.now()) - this.#startedAt,
      finished: this.finished,
      output_complete: this.#outputComplete,
      access: this.confinement && 'confined',
      sandbox: notes.length > 0 ? [...notes, ASK_AGAIN].join(' ') : undefined,
    };
  }

  read(name: StreamName, full = false): ToolBlock & { bytes: number; coloured: string } {
    return { name, ...this.#output[name].read(full) };
  }

  write(input: string): void {
    const { stdin } = this.#child;
    if (!stdin) throw new Error(`${this.id} has no input; start it with spawn_process to give it some`);
    if (!stdin.writable || this.#exit) throw new Error(`the input of ${this.id} is closed`);
    if (stdin.writableLength > MAX_QUEUED_INPUT_BYTES) throw new Error(`${this.id} is not reading its input`);
    stdin.write(input);
  }

  closeInput(): void {
    this.#child.stdin?.end();
  }
}
