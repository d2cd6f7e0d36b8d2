import type { Command } from 'commander';
import { quoteWord } from '../../protocol/shell-quoting.ts';
import { errorMessage } from '../../protocol/text.ts';
import { VERSION } from '../../protocol/version.ts';
import { mountRouter } from '../../router/serve/mount.ts';
import { panelUrlWithToken } from '../hub/config/address-file.ts';
import { loadSettings } from '../hub/config/settings.ts';
import { type RunningHub, startHub } from '../hub/wiring/hub.ts';
import { createLogger, type Logger } from '../system/logger.ts';
import { COMMANDS } from './commands.ts';
import { defineCommand, parseArguments } from './common/arguments.ts';
import { openPanel } from './common/browser.ts';
import { onInterrupt } from './common/interrupt.ts';
import { type ServeFlags, withServeFlags } from './common/serve-flags.ts';

function serveCommand(): Command {
  const others = Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(16)}${summary}`);
  return withServeFlags(defineCommand('[serve]'))
    .allowExcessArguments()
    .description('Runs coding agents, records what they do and asks before risky tool calls.')
    .version(VERSION)
    .addHelpText(
      'after',
      `\nCommands (each has its own --help):\n${others.join('\n')}\n\nExample:\n  simplex-hub --mock --open`,
    );
}

/** The token is shown to a person at a terminal, and never written where logs are collected. */
function announce({ address, services }: RunningHub, flags: ServeFlags, logger: Logger): void {
  const showToken = process.stdout.isTTY || address.token === '';
  logger.info(`panel: ${showToken ? panelUrlWithToken(address) : address.panelUrl}`);
  const where = flags.dataDir || flags.config ? ` --data-dir ${quoteWord(services.settings.dataDir)}` : '';
  if (!showToken) logger.info(`to get this address with its token, run: simplex-hub url${where}`);
  if (address.token === '') logger.warn('the token is empty, so any program on this machine can approve calls');
  if (!flags.open) return;
  openPanel(address, services.access.issueCode().code).catch((error: unknown) => logger.warn(errorMessage(error)));
}

function refuseWord(word: string): never {
  if (Object.hasOwn(COMMANDS, word)) throw new Error(`the command comes first, as in: simplex-hub ${word} [options]`);
  throw new Error(`unknown command "${word}"; see simplex-hub --help`);
}

export async function main(args: string[]): Promise<number> {
  const [first = '-'] = args;
  if (!first.startsWith('-')) refuseWord(first);
  const command = serveCommand();
  const early = parseArguments(command, args, 1);
  if (early !== undefined) return early;
  for (const word of command.args) refuseWord(word);
  const flags = command.opts<ServeFlags>();
  const logger = createLogger(flags.logLevel ?? (flags.verbose ? 'debug' : 'info'), (line) =>
    process.stdout.write(line),
  );

  const interrupted = Promise.withResolvers<void>();
  onInterrupt(interrupted.resolve, () => process.exit(130));
  const hub = await startHub({ settings: loadSettings(flags, process.cwd()), logger, mount: mountRouter });
  // A fault in serving one peer must not end every other session.
  const report = (error: unknown): void =>
    logger.error(`unexpected: ${(error instanceof Error && error.stack) || errorMessage(error)}`);
  process.on('uncaughtException', report).on('unhandledRejection', report);
  announce(hub, flags, logger);

  await interrupted.promise;
  logger.info(flags.keepWorkers ? 'stopping; workers keep running' : 'stopping workers; interrupt again to leave them');
  await hub.stop({ keepWorkers: flags.keepWorkers ?? false });
  return 0;
}
