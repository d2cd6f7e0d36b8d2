import { type ChildProcessWithoutNullStreams, type SpawnOptions, spawn } from 'node:child_process';
import { addAbortListener } from 'node:events';
import type { Readable } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { AnyMessage, Stream } from '@agentclientprotocol/sdk';
import { asObject, isTooDeep, MAX_JSON_DEPTH, parseJson } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { linesOf } from '../../system/lines.ts';
import { Reaper } from '../processes/reaper.ts';
import type { Confinement } from '../sandbox/confinement.ts';
import type { Environment, Secrets } from '../settings/secrets.ts';

const LINE_LIMIT = { length: 32 * 1024 * 1024, complaint: 'sent a message of over 32 MiB' };
/** Leaves room for the events that carry parts of a message onwards. */
const MAX_DEPTH = MAX_JSON_DEPTH - 8;
const STDERR_CHARS = 4000;
/** How long an exit and the end of the pipes are each waited for, once the other has happened. */
const SETTLE_MS = 1000;

/** The SDK's own reader answers a line that is not JSON and reads on, which would hide a wrong command. */
async function* readMessages(stdout: Readable, secrets: Secrets): AsyncGenerator<AnyMessage> {
  for await (const line of linesOf(stdout, LINE_LIMIT)) if (line.trim()) yield readMessage(line.trim(), secrets);
}

function readMessage(line: string, { redact }: Secrets): AnyMessage {
  const message = parseJson(line);
  const { jsonrpc, id, error } = asObject(message);
  const shown = (text: string): string => clipBytes(redact(text), 500);
  if (jsonrpc !== '2.0') {
    throw new Error(`wrote something other than the Agent Client Protocol to stdout: ${shown(line)}`);
  }
  if (isTooDeep(message, MAX_DEPTH)) throw new Error('sent a message that is nested too deeply');
  // It answers no request by name, so the one that it is about would wait for ever.
  if (id === null && error) throw new Error(`could not read a message: ${shown(JSON.stringify(error))}`);
  return message as AnyMessage;
}

/** What to spawn. `fds` become its descriptors from 3 on, and it is disposed of once it has been spawned. */
type Spawnable = Partial<Disposable> & {
  argv: string[];
  cwd: string;
  env: Environment;
  fds?: number[];
  confinement?: Confinement;
};
/** Gets the variables that mark the process tree. */
export type Wrapper = (mark: Environment) => Promise<Spawnable>;

/** An agent's process tree, with its stdio as a stream of messages. */
export class AgentProcess {
  /** Reading fails, with words that follow "the agent", when the agent ends or writes anything but messages. */
  readonly stream: Stream;
  readonly confinement: Confinement | undefined;
  readonly #reaper: Reaper;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #secrets: Secrets;
  readonly #exited: Promise<string>;
  readonly #stderrEnded: Promise<unknown>;
  #stderr = '';
  #ending: Promise<void> | undefined;

  static async start(wrap: Wrapper, secrets: Secrets): Promise<AgentProcess> {
    const reaper = new Reaper();
    const wrapped = await wrap(reaper.mark('agent'));
    try {
      return new AgentProcess(wrapped, reaper, secrets);
    } finally {
      wrapped[Symbol.dispose]?.();
    }
  }

  private constructor({ argv, cwd, env, fds = [], confinement }: Spawnable, reaper: Reaper, secrets: Secrets) {
    const [program = '', ...args] = argv;
    this.#secrets = secrets;
    this.#reaper = reaper;
    this.confinement = confinement;
    const options: SpawnOptions = { cwd, env, detached: true, stdio: ['pipe', 'pipe', 'pipe', ...fds] };
    const child = reaper.adopt(() => spawn(program, args, options) as ChildProcessWithoutNullStreams);
    this.#child = child;
    this.#exited = new Promise((resolve) => {
      child.on('error', (error) => resolve(`could not be started: ${error.message}`));
      child.on('exit', (code, signal) => resolve(signal ? `was killed by ${signal}` : `exited with code ${code}`));
    });
    // What it left running may hold its pipes open.
    void this.#exited.then(async () => {
      await this.end();
      await delay(5 * SETTLE_MS);
      child.stdout.destroy(new Error(await this.#exited));
    });
    child.stdout.on('error', () => {});
    this.#stderrEnded = new Promise((resolve) => child.stderr.on('close', resolve));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARS);
    });
    child.stdin.on('error', () => {});

    const messages = readMessages(child.stdout, secrets);
    this.stream = {
      writable: new WritableStream({ write: (message) => void child.stdin.write(`${JSON.stringify(message)}\n`) }),
      readable: new ReadableStream(
        {
          pull: async (controller) => {
            const next = await messages.next();
            if (next.done) throw new Error(await Promise.race([this.#exited, delay(SETTLE_MS, 'closed its stdout')]));
            controller.enqueue(next.value);
          },
        },
        // A failed stream discards what it has read ahead.
        { highWaterMark: 0 },
      ),
    };
  }

  /** The last of what the agent wrote there. It is complete once `end` has resolved. */
  get stderr(): string {
    return this.#secrets.redactExcerpt(stripVTControlCharacters(this.#stderr).trim());
  }

  /** For a program that is no agent: what it prints. Rejects, with words that follow "the agent", if it fails. */
  async output(signal: AbortSignal): Promise<string> {
    using _ = addAbortListener(signal, () => this.end());
    this.#child.stdin.end();
    const [printed, exit] = await Promise.all([readText(this.#child.stdout), this.#exited]);
    await this.end();
    signal.throwIfAborted();
    if (exit !== 'exited with code 0') throw new Error(`${exit}\nIts stderr ends with:\n${this.stderr}`);
    return printed;
  }

  /** Identifies each living process of the tree. */
  members(): string[] {
    return this.#reaper.survivors().map(({ identity }) => identity);
  }

  /** Ends the agent and all that it started. */
  end(): Promise<void> {
    this.#ending ??= (async () => {
      this.#child.stdin.end();
      await this.#reaper.close();
      await this.confinement?.end();
      await Promise.race([this.#stderrEnded, delay(SETTLE_MS)]);
    })();
    return this.#ending;
  }
}
