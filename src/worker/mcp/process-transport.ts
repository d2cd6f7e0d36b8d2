import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { plainText } from '../../../protocol/terminal-text.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { isDirectory } from '../../system/files.ts';
import type { Reaper } from '../processes/reaper.ts';
import type { Environment } from '../settings/secrets.ts';
import { FloodMeter } from './flood-meter.ts';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const KEPT_STDERR_LENGTH = 1500;
/** A pause after each piece, so that no amount of logging keeps the worker busy. */
const STDERR_PAUSE_MS = 5;
/** A child that it left behind may hold its pipes open. */
const DRAIN_MS = 100;

export type ServerProcess = { command: string; args: string[]; cwd: string; env: Environment; reaper: Reaper };

/** The SDK's own would leave a server's children behind, and the server too when the worker is killed. */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #process: ServerProcess;
  readonly #onLost: (why: string) => void;
  readonly #name = crypto.randomUUID();
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  readonly #meter = new FloodMeter();
  #child: ChildProcessWithoutNullStreams | undefined;
  #closing: Promise<void> | undefined;
  #stderr = '';

  constructor(process: ServerProcess, onLost: (why: string) => void) {
    this.#process = process;
    this.#onLost = onLost;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env, reaper } = this.#process;
    if (!isDirectory(cwd)) throw new Error(`its folder ${cwd} does not exist; create it, or change its cwd`);
    const program = Bun.which(command, { cwd, PATH: env.PATH ?? '' });
    if (!program) {
      const advice = /\s/.test(command) ? 'put its arguments in args' : 'install it, or give its full path';
      throw new Error(`there is no program "${command}"; ${advice}`);
    }
    const options = { cwd, env: { ...env, PWD: cwd, ...reaper.mark(this.#name) }, detached: true };
    const child = reaper.adopt(() => spawn(program, args, options));
    this.#child = child;
    child.stdin.on('error', () => {});
    child.stdout.on('data', (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR_LENGTH);
      child.stderr.pause();
      setTimeout(() => child.stderr.resume(), STDERR_PAUSE_MS);
    });
    child.on('exit', async (code, signal) => {
      await delay(DRAIN_MS);
      const said = plainText(this.#stderr).trim();
      this.#lose(`it ended with ${signal ?? `exit code ${code}`}${said && `: ${said}`}`);
    });
    await once(child, 'spawn');
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#end();
    return this.#closing;
  }

  async #end(): Promise<void> {
    const child = this.#child;
    queueMicrotask(() => this.onclose?.());
    for (const stream of [child?.stdin, child?.stdout, child?.stderr]) stream?.destroy();
    if (child?.pid) await this.#process.reaper.endTree(child.pid, this.#name);
  }

  #lose(why: string): void {
    if (!this.#closing) this.#onLost(why);
    void this.close();
  }

  #read(chunk: Buffer): void {
    try {
      this.#meter.count(chunk);
      this.#buffer.append(chunk);
    } catch (error) {
      this.#lose(errorMessage(error));
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers log to stdout by mistake, also in JSON.
      }
    }
  }
}
