import type { CallAccess } from '../../../protocol/confinement.ts';
import { asObject, isObject } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { kindOf } from './paths.ts';
import { plainCommands } from './shell/plain-commands.ts';
import type { Words } from './shell/programs.ts';
import { Survey } from './shell/survey.ts';
import { isWorkspace, type Site } from './site.ts';

/** What a call runs, and its other arguments. `input` goes to a running process, which may be a shell. */
export type CallCommand = { others: [name: string, value: unknown][] } & (
  | { form: 'shell' | 'input'; text: string }
  | { form: 'argv'; words: string[] }
);

/** Arguments that label a call say how long to wait for it, or are judged apart. */
const INERT_ARGUMENTS = new Set([
  'description',
  'timeout',
  'run_in_background',
  'expected_runtime_milliseconds',
  'auto_release',
  'full_access',
]);

function isWordList(value: unknown): value is string[] {
  return Array.isArray(value) && value.length > 0 && value.every((word) => typeof word === 'string');
}

/** Any tool with a `command` argument counts as a shell, which takes in other agents' tools. */
export function readCallCommand({ name, arguments: given }: Call): CallCommand | null {
  // A connection's `command` only says who makes it.
  if (!isObject(given) || name === 'network') return null;
  if (name === 'send_process') {
    const { input = '' } = given;
    return typeof input === 'string' ? { form: 'input', text: input, others: [] } : null;
  }
  if (name === 'spawn_process') {
    const { executable, arguments: rest = [], ...others } = given;
    const words = Array.isArray(rest) ? [executable, ...rest] : [];
    return isWordList(words) ? { form: 'argv', words, others: Object.entries(others) } : null;
  }
  const { command, ...others } = given;
  if (typeof command === 'string') return { form: 'shell', text: command, others: Object.entries(others) };
  return isWordList(command) ? { form: 'argv', words: command, others: Object.entries(others) } : null;
}

/** Workers fill in defaults before they ask. An argument that is not known here may change anything. */
function changesNothing([name, value]: [string, unknown], staysHome: (directory: unknown) => boolean): boolean {
  if (name === 'environment') return Array.isArray(value) && value.length === 0;
  if (name === 'inherit_environment') return value === true;
  if (name === 'working_directory') return value === '' || value === null || staysHome(value);
  return INERT_ARGUMENTS.has(name);
}

/**
 * The commands that allow rules must cover one by one; `null` if no prefix can vouch for the call. Going to the
 * workspace needs no rule, and for a confined call neither does going to a folder in it.
 */
export function coverableCommands(call: Call, site: Site, access: CallAccess): Words[] | null {
  const command = readCallCommand(call);
  const staysHome = (directory: unknown): boolean =>
    typeof directory === 'string' && isWorkspace(site, directory, { orBelow: access === 'confined' });
  if (!command || command.form === 'input') return null;
  if (!command.others.every((argument) => changesNothing(argument, staysHome))) return null;
  if (command.form === 'argv') return command.words.some((word) => word.includes('\0')) ? null : [command.words];
  const goesHome = (words: Words): boolean => words.length === 2 && words[0] === 'cd' && staysHome(words[1]);
  return plainCommands(command.text)?.filter((words) => !goesHome(words)) ?? null;
}

/** What a call runs, as one text; empty if it runs nothing. */
export function commandText(call: Call): string {
  const command = readCallCommand(call);
  if (!command) return '';
  return command.form === 'argv' ? command.words.join(' ') : command.text;
}

/** `null` for a call of a tool that runs nothing. */
export function surveyCall(call: Call): Survey | null {
  const command = readCallCommand(call);
  const survey = new Survey();
  const runsSomething = kindOf(call.name) === 'command' || kindOf(call.name) === 'input';
  if (!command) return runsSomething ? Object.assign(survey, { blind: true }) : null;
  for (const [name, value] of command.others) {
    if (INERT_ARGUMENTS.has(name) || name === 'working_directory') continue;
    survey.texts.push(
      typeof value === 'string' ? value : Object.values(Array.isArray(value) ? value : asObject(value)).join(' '),
    );
  }
  if (command.form !== 'argv') return survey.script(command.text);
  survey.blind = command.words.some((word) => word.includes('\0'));
  return survey.command(command.words);
}
