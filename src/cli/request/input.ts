import { fstatSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import type { Command } from 'commander';
import { printNote } from '../common/output.ts';
import { type Ending, usageError } from './ending.ts';

/** A shell's pipeline is a pipe. A socket is mostly what a parent program opened by default, and forgot. */
const FIRST_BYTE_SECONDS = { pipe: 10, socket: 3 };
const QUIET_SECONDS = 600;
const SAY_WAITING_MS = 2000;

export type InputFlags = { stdin?: boolean; timeout?: number };
export type PromptText = { text: string; usedStdin: boolean };

/** How many seconds of silence end the input: before its first byte, and after. */
type Patience = { first: number; later: number };

export function withInputFlags(command: Command): Command {
  return command
    .argument('<prompt>', 'what to do, or - to read it from stdin; piped input follows it')
    .option('--stdin', 'wait for the input on stdin, however long it takes')
    .option('--no-stdin', 'leave stdin alone, as in a "while read" loop');
}

/** `null` waits for the end of the input. */
function readStdin(maxBytes: number, patience: Patience | null, signal: AbortSignal): Promise<string> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const chunks: Buffer[] = [];
  let bytes = 0;
  let silence: ReturnType<typeof setTimeout> | undefined;
  const giveUpAfter = (limit: number, consequence: string): void => {
    clearTimeout(silence);
    silence = setTimeout(() => {
      printNote(`simplex-hub: nothing came on stdin for ${limit} s, so ${consequence}. To wait longer, add --stdin`);
      resolve();
    }, limit * 1000);
  };
  const onData = (chunk: Buffer): void => {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      const limit = `${maxBytes} bytes (limits.maxMessageBytes)`;
      reject(usageError(`the input is larger than ${limit}; shorten it, or name its file in the prompt`));
      return;
    }
    chunks.push(chunk);
    if (patience) giveUpAfter(patience.later, 'the prompt is sent with what came before');
  };
  const sayWaiting = (): void => printNote('simplex-hub: waiting for the end of stdin (--no-stdin leaves it alone)');
  const waiting = patience ? setTimeout(sayWaiting, SAY_WAITING_MS) : undefined;
  if (patience) giveUpAfter(patience.first, 'the prompt is sent WITHOUT input');
  addAbortSignal(signal, process.stdin)
    .on('data', onData)
    .on('end', resolve)
    .on('error', (error) => reject(signal.reason ?? usageError(`cannot read stdin: ${error.message}`)));
  return promise
    .then(() => new TextDecoder().decode(Buffer.concat(chunks)))
    .finally(() => {
      clearTimeout(silence);
      clearTimeout(waiting);
      process.stdin.off('data', onData).pause();
    });
}

async function readPiped(wanted: boolean | undefined, maxBytes: number, signal: AbortSignal): Promise<string> {
  if (wanted === false) return '';
  const stdin = fstatSync(0);
  if (wanted || stdin.isFile()) return readStdin(maxBytes, null, signal);
  if (!stdin.isFIFO() && !stdin.isSocket()) return '';
  const first = FIRST_BYTE_SECONDS[stdin.isFIFO() ? 'pipe' : 'socket'];
  return readStdin(maxBytes, { first, later: QUIET_SECONDS }, signal);
}

/** The prompt with any piped input after it. Starts the clock of `--timeout`. */
export async function readPrompt(
  given: string,
  flags: InputFlags,
  maxBytes: number,
  ending: Ending,
): Promise<PromptText> {
  const isFromStdin = given === '-';
  if (isFromStdin && flags.stdin === false) throw usageError('the prompt "-" comes from stdin; leave out --no-stdin');
  const prompt = isFromStdin ? await readStdin(maxBytes, null, ending.signal) : given;
  if (prompt.trim() === '') throw usageError('the prompt is empty');
  ending.startClock(flags.timeout);
  if (isFromStdin) return { text: prompt, usedStdin: true };
  const input = await readPiped(flags.stdin, maxBytes, ending.signal);
  if (input.trim() === '') return { text: prompt, usedStdin: false };
  return { text: `${prompt}\n\n${input}`, usedStdin: true };
}
