import { spawn } from 'node:child_process';
import { type Command, Option } from 'commander';
import { errorMessage } from '../../protocol/text.ts';
import { quoteWord } from '../../protocol/transcript/describe.ts';
import { VERSION } from '../../protocol/version.ts';
import { mountRouter } from '../../router/mount.ts';
import { panelUrlWithToken } from '../config/address-file.ts';
import { loadSettings, type SettingsFlags } from '../config/settings.ts';
import { type Hub, startHub } from '../hub.ts';
import { createLogger, LOG_LEVELS, type Logger, type LogLevel } from '../logger.ts';
import { defineCommand, hostPort, parseArguments } from './arguments.ts';
import { COMMANDS } from './commands.ts';
import { onInterrupt } from './interrupt.ts';

type ServeFlags = SettingsFlags & { verbose?: boolean; logLevel?: LogLevel; open?: boolean; keepWorkers?: boolean };

function token(text: string): string {
  if (!/^[\x21-\x7e]*$/.test(text)) throw new Error('--panel-token must be printable ASCII without spaces');
  return text;
}

function serveCommand(): Command {
  const others = Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(16)}${summary}`);
  return defineCommand('[serve]')
    .description('Runs coding agents, records what they do and asks before risky tool calls.')
    .option('-c, --config <file>', 'settings file (default: hub.config.jsonc in the data directory)')
    .option('-l, --listen <host:port>', 'panel and API address (default: 127.0.0.1:8800)', hostPort)
    .option('--data-dir <dir>', 'where sessions are kept (default: ~/.simplex/hub)')
    .option('--worker-bin <path>', 'start this simplex_worker instead of the built-in worker')
    .option('--panel-token <token>', 'the token for the panel and API (default: a generated one)', token)
    .option('--mock', 'serve a scripted model, so that no key is needed')
    .option('--no-mock', 'do not, whatever the settings say')
    .option('--force-kill-process-group', "send the last step of a stop to the worker's whole process group")
    .option('--open', 'open the panel in a browser')
    .option('--keep-workers', 'leave workers running on exit, for the next hub to adopt')
    .option('-v, --verbose', 'log at debug level')
    .addOption(new Option('--log-level <level>', 'how much to log (default: info)').choices(LOG_LEVELS))
    .version(VERSION)
    .addHelpText(
      'after',
      `\nCommands (each has its own --help):\n${others.join('\n')}\n\nExample:\n  simplex-hub --mock --open`,
    );
}

/** The token is shown to a person at a terminal, and never written where logs are collected. */
function announce({ address, services }: Hub, flags: ServeFlags, logger: Logger): void {
  const showToken = process.stdout.isTTY || address.token === '';
  logger.info(`panel: ${showToken ? panelUrlWithToken(address) : address.panelUrl}`);
  const where = flags.dataDir || flags.config ? ` --data-dir ${quoteWord(services.settings.dataDir)}` : '';
  if (!showToken) logger.info(`to get this address with its token, run: simplex-hub url${where}`);
  if (address.token === '') logger.warn('the token is empty, so any program on this machine can approve calls');
  if (!flags.open) return;
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  spawn(opener, [panelUrlWithToken(address)], { detached: true, stdio: 'ignore' })
    .on('error', () => logger.warn(`cannot open a browser: ${opener} is not installed`))
    .unref();
}

export async function main(args: string[]): Promise<number> {
  const [first = '-'] = args;
  if (!first.startsWith('-')) throw new Error(`unknown command "${first}"; see simplex-hub --help`);
  const command = serveCommand();
  const early = parseArguments(command, args, 1);
  if (early !== undefined) return early;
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
