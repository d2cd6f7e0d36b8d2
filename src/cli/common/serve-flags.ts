import { type Command, Option } from 'commander';
import type { SettingsFlags } from '../../hub/config/settings.ts';
import { LOG_LEVELS, type LogLevel } from '../../system/logger.ts';
import { hostPort } from './arguments.ts';

export type ServeFlags = SettingsFlags & {
  verbose?: boolean;
  logLevel?: LogLevel;
  open?: boolean;
  keepWorkers?: boolean;
};

function token(text: string): string {
  if (!/^[\x21-\x7e]*$/.test(text)) throw new Error('--panel-token must be printable ASCII without spaces');
  return text;
}

/** The hub's flags, which `doctor` takes too. */
export function withServeFlags(command: Command): Command {
  return command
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
    .addOption(new Option('--log-level <level>', 'how much to log (default: info)').choices(LOG_LEVELS));
}
