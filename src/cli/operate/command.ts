import { type Command, Option } from 'commander';
import { errorMessage } from '../../../protocol/text.ts';
import { connect, type Hub } from '../../../router/client/index.ts';
import { defineCommand, parseArguments } from '../common/arguments.ts';
import { inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';

const USAGE = 2;

type Where = { config?: string; dataDir?: string; url?: string };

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

async function dataDirOf({ config, dataDir }: Where): Promise<string | undefined> {
  if (dataDir !== undefined || config === undefined) return dataDir;
  const { loadSettings } = await import('../../hub/config/settings.ts');
  return loadSettings({ config }, process.cwd()).dataDir;
}

/** Parses `args`, connects to the hub that they name, and resolves with `work`'s exit code. */
export async function withHub(command: Command, args: string[], work: (hub: Hub) => Promise<number>): Promise<number> {
  const early = parseArguments(command, args, USAGE);
  if (early !== undefined) return early;
  const where = command.opts<Where>();
  let isLost = false;
  const onState = (state: 'connected' | 'disconnected'): void => {
    if (isLost === (state === 'disconnected')) return;
    isLost = !isLost;
    printNote(`simplex-hub: ${isLost ? 'lost the hub; waiting for it to come back' : 'the hub is back'}`);
  };
  try {
    return await work(await connect({ url: where.url, dataDir: await dataDirOf(where), onState }));
  } catch (error) {
    // A message may quote a worker's output.
    throw new Error(inert(errorMessage(error)), { cause: error });
  }
}
