import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { hideInWords } from '../../../protocol/secret-text.ts';
import { type HostPort, parseHostPort } from '../../../protocol/settings.ts';

const MAY_BE_EMPTY = ['panel-token', 'reason'];

/** The parser quotes a value that it refuses, and stderr is often a log. */
function usageLine(text: string): string {
  return `simplex-hub: ${hideInWords([text.replace(/^error: /, '')]).join('')}`;
}

let onDefine: ((command: Command) => void) | undefined;

/** The definition that `main` parses its arguments with, got by asking it for help that nobody is shown. */
export async function definitionOf(main: (args: string[]) => Promise<number>): Promise<Command | undefined> {
  let defined: Command | undefined;
  onDefine = (command) => {
    defined = command.configureOutput({ writeOut: () => {} });
  };
  try {
    await main(['--help']);
    return defined;
  } finally {
    onDefine = undefined;
  }
}

/** A command whose errors read `simplex-hub: <message>`, and which never exits by itself. */
export function defineCommand(name: string): Command {
  const command = new Command(`simplex-hub ${name}`)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(usageLine(text)) });
  onDefine?.(command);
  return command;
}

/** An unset shell variable must not select a default, such as the local hub or the current directory. */
function refuseEmptyValues(command: Command): void {
  for (const option of command.options) {
    const isEmpty = command.getOptionValue(option.attributeName()) === '';
    if (isEmpty && !MAY_BE_EMPTY.includes(option.name())) command.error(`${option.long} is empty; give it a value`);
  }
}

/** Returns the exit code if the command is already over, as after `--help` or a usage error. */
export function parseArguments(command: Command, args: string[], usageExitCode: number): number | undefined {
  try {
    command.parse(args, { from: 'user' });
    refuseEmptyValues(command);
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
