import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { type HostPort, parseHostPort } from '../../protocol/settings.ts';

/** A command whose errors read `simplex-hub: <message>`, and which never exits by itself. */
export function defineCommand(name: string): Command {
  return new Command(`simplex-hub ${name}`)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(`simplex-hub: ${text.replace(/^error: /, '')}`) });
}

/** Returns the exit code if the command is already over, as after `--help` or a usage error. */
export function parseArguments(command: Command, args: string[], usageExitCode: number): number | undefined {
  try {
    command.parse(args, { from: 'user' });
    return undefined;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? 0 : usageExitCode;
  }
}

export function hostPort(text: string): HostPort {
  const parsed = parseHostPort(text);
  if (!parsed) throw new InvalidArgumentError('Write HOST:PORT, or [IPv6]:PORT.');
  return parsed;
}
