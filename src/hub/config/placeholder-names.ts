import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import { notOneOf, type Path } from './problems.ts';

/** `${NAME}` belongs to a shell in the template. */
export const PLACEHOLDER = /(?<!\$)\{([A-Za-z_][\w-]*)\}/g;

const TEXTS = [
  ...['session', 'config', 'data_dir', 'session_dir', 'endpoint', 'confirm_endpoint', 'tools_endpoint', 'token'],
  ...['threads', 'worker_bin', 'uid', 'gid', 'version', 'workspace'],
] as const;
const LISTS = ['workspace_flags', 'env_flags'] as const;
const NAMES: string[] = [...TEXTS, ...LISTS];

/** A list stands for any number of arguments, so its placeholder must be a whole argument. */
export type Placeholders = Record<(typeof TEXTS)[number], () => string> &
  Record<(typeof LISTS)[number], () => string[]>;

export function isPlaceholder(name: string): name is keyof Placeholders {
  return NAMES.includes(name);
}

export function unknownPlaceholder(name: string): string {
  return notOneOf('launcher placeholder', name, NAMES);
}

export function needsOwnArgument(name: string): string {
  return `launcher placeholder {${name}} must be an argument of its own`;
}

function faultsIn(text: string, isArgument: boolean): string[] {
  return [...text.matchAll(PLACEHOLDER)].flatMap(([whole, name = '']) => {
    if (!isPlaceholder(name)) return unknownPlaceholder(name);
    const isList = LISTS.some((each) => each === name);
    return isList && !(isArgument && whole === text) ? needsOwnArgument(name) : [];
  });
}

/** What a start would refuse. Only a `command` launcher's arguments are templates. */
export function misusedPlaceholders(launcher: LaunchConfig['launcher']): { path: Path; message: string }[] {
  const fields = launcher.kind === 'command' ? (['command', 'args'] as const) : [];
  const inArguments = fields.flatMap((field) =>
    launcher[field].flatMap((word, index) =>
      faultsIn(word, true).map((message) => ({ path: [field, index], message })),
    ),
  );
  return [...inArguments, ...faultsIn(launcher.pidFile, false).map((message) => ({ path: ['pidFile'], message }))];
}
