import { Argument } from 'commander';
import { COMMANDS } from './commands.ts';
import { defineCommand, definitionOf, parseArguments } from './common/arguments.ts';
import { printLines } from './common/output.ts';
import { type Outline, outlineOf } from './shells/outline.ts';
import { SCRIPTS } from './shells/scripts.ts';

const EXAMPLES = `
Examples:
  eval "$(simplex-hub completions bash)"    # in ~/.bashrc
  eval "$(simplex-hub completions zsh)"     # in ~/.zshrc, after compinit
  simplex-hub completions fish | source     # in ~/.config/fish/config.fish`;

async function outlines(): Promise<Outline[]> {
  const found: Outline[] = [];
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    // The hub starts the worker, which parses its few flags by itself.
    const command = name === 'worker' ? undefined : await definitionOf((await load()).main);
    found.push(outlineOf(name, summary, command));
  }
  return found;
}

export async function main(args: string[]): Promise<number> {
  const command = defineCommand('completions')
    .description('Prints a script with which a shell completes commands, flags and their choices.')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', EXAMPLES);
  const early = parseArguments(command, args, 2);
  if (early !== undefined) return early;
  const script = SCRIPTS[command.args[0] as keyof typeof SCRIPTS];
  await printLines(script(await outlines()).split('\n'));
  return 0;
}
