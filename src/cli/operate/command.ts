import { type Command, Option } from 'commander';
import { errorMessage } from '../../../protocol/text.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import { connect, type Hub } from '../../../router/client/index.ts';
import { defineCommand, parseArguments } from '../common/arguments.ts';
import { inert } from '../common/entry-text.ts';
import { printLines, printNote } from '../common/output.ts';
import { shellLine } from '../common/shell-words.ts';
import { Ending, EXIT, ExitError } from '../request/ending.ts';
import { printResult, type RequestResult, resultOfError } from '../request/report.ts';

/** Anything shorter, such as an unset shell variable, could match something that nobody has read. */
export const MIN_PREFIX_LENGTH = 4;

export type Where = { config?: string; dataDir?: string; url?: string };

/** A command that talks to a running hub, with the flags that say which one. */
export function hubCommand(name: string, description: string, examples: string[]): Command {
  const url = new Option(
    '--url <url>',
    'a hub elsewhere, with its token in SIMPLEX_HUB_TOKEN (default: SIMPLEX_HUB_URL)',
  );
  return defineCommand(name)
    .description(description)
    .option('-c, --config <file>', "the hub's settings file")
    .option('--data-dir <dir>', "the hub's data directory (default: ~/.simplex/hub)")
    .addOption(url.conflicts(['config', 'dataDir']))
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

/** Another command for the same hub, to copy into a shell. An address may hold a token, and is left for the reader. */
export function commandFor(command: Command, ...words: string[]): string {
  const { config, dataDir, url } = command.opts<Where>();
  const flags = [config && ['--config', config], dataDir && ['--data-dir', dataDir]].flatMap((flag) => flag || []);
  const address = url && /[?@]/.test(url) ? 'URL' : url;
  return shellLine(['simplex-hub', ...words, ...flags, ...(address ? ['--url', address] : [])]);
}

async function dataDirOf({ config, dataDir }: Where): Promise<string | undefined> {
  if (dataDir !== undefined || config === undefined) return dataDir;
  const { loadSettings } = await import('../../hub/config/settings.ts');
  return loadSettings({ config }, process.cwd()).dataDir;
}

export async function connectTo(where: Where): Promise<Hub> {
  let isLost = false;
  const onState = (state: 'connected' | 'disconnected'): void => {
    if (isLost === (state === 'disconnected')) return;
    isLost = !isLost;
    printNote(`simplex-hub: ${isLost ? 'lost the hub; waiting for it to come back' : 'the hub is back'}`);
  };
  return connect({ url: where.url, dataDir: await dataDirOf(where), onState });
}

/** Parses `args`, connects to the hub that they name, and resolves with `work`'s exit code. */
export async function withHub(command: Command, args: string[], work: (hub: Hub) => Promise<number>): Promise<number> {
  const early = parseArguments(command, args, EXIT.usage);
  if (early !== undefined) return early;
  try {
    return await work(await connectTo(command.opts<Where>()));
  } catch (error) {
    if (error instanceof ExitError) {
      printNote(inert(`simplex-hub: ${error.message}`));
      return error.exitCode;
    }
    // A message may quote a worker's output.
    throw new Error(inert(errorMessage(error)), { cause: error });
  }
}

/**
 * As `withHub`, for a command that follows a request of the session that it names first. However that ends, its result
 * is printed. `work` gives `null` if it has none to show.
 */
export async function withResult(
  command: Command,
  args: string[],
  work: (hub: Hub, ending: Ending) => Promise<RequestResult | null>,
): Promise<number> {
  const early = parseArguments(command, args, EXIT.usage);
  if (early !== undefined) return early;
  const flags = command.opts<Where & { json?: boolean }>();
  const ending = new Ending();
  const result = await unlessAborted(connectTo(flags), ending.signal)
    .then((hub) => work(hub, ending))
    .catch((error: unknown) => resultOfError(command.args[0] ?? null, error));
  return result ? printResult(result, flags.json ? 'json' : 'text') : EXIT.completed;
}

/** One session that fails makes the exit code 1, and does not stop the others. `work` says what it did. */
export async function forEachSession(ids: string[], work: (id: string) => Promise<string>): Promise<number> {
  let exitCode: number = EXIT.completed;
  for (const id of ids) {
    try {
      await printLines([await work(id)]);
    } catch (error) {
      printNote(inert(`simplex-hub: ${errorMessage(error)}`));
      exitCode = EXIT.failed;
    }
  }
  return exitCode;
}
