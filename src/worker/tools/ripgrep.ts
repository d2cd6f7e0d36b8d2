/** The ripgrep that comes with this program. It runs apart from the worker, so that no pattern can hold that up. */
import { join } from 'node:path';
import { replaceFile } from '../../system/replace-file.ts';
import { embeddedPath } from '../../system/self.ts';
import { entryAt } from '../sandbox/policy/paths.ts';
import { stateFolder } from '../sandbox/policy/state-folder.ts';

export const TIME_LIMIT_MS = 60_000;
const KEPT_STDERR_LENGTH = 4096;
/** It needs these to find the user's own ignore file. */
const PASSED_VARIABLES = ['HOME', 'XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL'];

let unpacked: string | undefined;

/** A program cannot be run from inside another, so it is unpacked once, to where no confined command can write. */
async function ripgrepPath(): Promise<string> {
  if (!Bun.isStandaloneExecutable) return (await import('@vscode/ripgrep')).rgPath;
  if (unpacked && entryAt(unpacked)) return unpacked;
  const bytes = await Bun.file(embeddedPath('rg')).bytes();
  const path = join(stateFolder('programs'), `rg-${Bun.hash(bytes).toString(36)}`);
  if (entryAt(path)?.size !== bytes.length) replaceFile(path, bytes, { like: { mode: 0o700 } });
  unpacked = path;
  return path;
}

export type RipgrepJob = {
  flags: string[];
  cwd: string;
  /** Searched in place of files. */
  input?: Buffer;
  signal: AbortSignal;
  /** Gets the output in pieces that end with `terminator`, less that. False ends the search. */
  take(records: string): boolean;
  terminator: '\0' | '\n';
};

/** `complaints` has a line for each file or folder that it could not read, or says what is wrong with the pattern. */
export type RipgrepEnd = { how: 'complete' | 'full' | 'late'; complaints: string; hasFound: boolean };

export async function runRipgrep({ flags, cwd, input, signal, take, terminator }: RipgrepJob): Promise<RipgrepEnd> {
  const late = AbortSignal.timeout(TIME_LIMIT_MS);
  const program = await ripgrepPath();
  signal.throwIfAborted();
  await using child = Bun.spawn([program, '--no-config', '--no-ignore-messages', ...flags], {
    cwd,
    env: Object.fromEntries(PASSED_VARIABLES.map((name) => [name, process.env[name]])),
    stdin: input ?? 'ignore',
    stderr: 'pipe',
    signal: AbortSignal.any([signal, late]),
    killSignal: 'SIGKILL',
  });
  let complaints = '';
  const heard = (async () => {
    for await (const piece of child.stderr)
      if (complaints.length < KEPT_STDERR_LENGTH) complaints += Buffer.from(piece);
  })();
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  let rest = '';
  for await (const piece of child.stdout) {
    const text = rest + decoder.decode(piece, { stream: true });
    const end = text.lastIndexOf(terminator);
    rest = text.slice(end + 1);
    if (end >= 0 && !take(text.slice(0, end))) return { how: 'full', complaints, hasFound: true };
  }
  const [code] = await Promise.all([child.exited, heard]);
  signal.throwIfAborted();
  if (child.signalCode && !late.aborted) throw new Error(`the search was ended by ${child.signalCode}`);
  return { how: child.signalCode ? 'late' : 'complete', complaints, hasFound: code === 0 };
}
