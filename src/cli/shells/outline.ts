import type { Command, Option } from 'commander';

/** `value` is what follows the flag: nothing, a path, free text, or one of some words. */
export type Flag = { names: string[]; description: string; value: 'none' | 'path' | 'text' | readonly string[] };

/** What a shell needs to know of a command. `words` are the choices of its first argument. */
export type Outline = { name: string; summary: string; flags: Flag[]; words: readonly string[] };

function flagOf({ short, long, flags, description, required, argChoices }: Option): Flag {
  const kind = /<(file|dir|path)\b/.test(flags) ? 'path' : 'text';
  return {
    names: [short, long].filter((name) => name !== undefined),
    description,
    value: required ? (argChoices ?? kind) : 'none',
  };
}

export function outlineOf(name: string, summary: string, command: Command | undefined): Outline {
  const flags = command?.createHelp().visibleOptions(command).map(flagOf) ?? [];
  return { name, summary, flags, words: command?.registeredArguments[0]?.argChoices ?? [] };
}
