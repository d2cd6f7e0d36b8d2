import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { AnyMessage, Stream } from '@agentclientprotocol/sdk';
import { asObject, isTooDeep, MAX_JSON_DEPTH, parseJson } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { Reaper } from '../processes/reaper.ts';
import type { Secrets } from '../settings/secrets.ts';

const MAX_LINE_CHARS = 32 * 1024 * 1024;
/** Leaves room for the events that carry parts of a message onwards. */
const MAX_DEPTH = MAX_JSON_DEPTH - 8;
const STDERR_CHARS = 4000;
/** How long an exit and the end of the pipes are each waited for, once the other has happened. */
const SETTLE_MS = 1000;

/** The SDK's own reader answers a line that is not JSON and reads on, which would hide a wrong command. */
async function* readMessages(stdout: Readable, secrets: Secrets): AsyncGenerator<AnyMessage> {
  let partial = '';
  for await (const chunk of stdout.setEncoding('utf8')) {
    const lines = String(chunk).split('\n');
    lines[0] = partial + lines[0];
    if (lines[0].length > MAX_LINE_CHARS) throw new Error('sent a message of over 32 MiB');
    partial = lines.pop() ?? '';
    for (const line of lines) if (line.trim()) yield readMessage(line.trim(), secrets);
  }
  if (partial.trim()) yield readMessage(partial, secrets);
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

/** An agent's process tree, with its stdio as a stream of messages. */
export class AgentProcess {
  /** Reading fails, with words that follow "the agent", when the agent ends or writes anything but messages. */
  readonly stream: Stream;
  readonly #reaper = new Reaper();
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #secrets: Secrets;
  readonly #exited: Promise<string>;
  readonly #stderrEnded: Promise<unknown>;
  #stderr = '';
  #ending: Promise<void> | undefined;

  /** Throws when there is no such program. */
  constructor([program = '', ...args]: string[], cwd: string, secrets: Secrets) {
    const env = secrets.commandEnvironment;
    this.#secrets = secrets;
    const executable = Bun.which(program, { PATH: env.PATH ?? '', cwd });
    if (!executable) {
      throw new Error(`The agent's command "${program}" was not found. Install it, or give its full path.`);
    }
    const child = this.#reaper.adopt(() =>
      spawn(executable, args, { cwd, env: { ...env, PWD: cwd, ...this.#reaper.mark('agent') }, detached: true }),
    );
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

  /** Identifies each living process of the tree. */
  members(): string[] {
    return this.#reaper.survivors().map(({ identity }) => identity);
  }

  /** Ends the agent and all that it started. */
  end(): Promise<void> {
    this.#ending ??= (async () => {
      this.#child.stdin.end();
      await this.#reaper.close();
      await Promise.race([this.#stderrEnded, delay(SETTLE_MS)]);
    })();
    return this.#ending;
  }
}
