import { asObject, isObject } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { plainCommands } from './shell/plain-commands.ts';
import type { Words } from './shell/programs.ts';
import { Survey } from './shell/survey.ts';

/** What a call runs, and its other arguments. `input` goes to a running process, which may be a shell. */
export type CallCommand = { others: [name: string, value: unknown][] } & (
  | { form: 'shell' | 'input'; text: string }
  | { form: 'argv'; words: string[] }
);

/** Built-in tools whose calls hold no command. */
export const FILE_TOOLS = ['write_file', 'str_replace_edit', 'read_text', 'list_files', 'search_text'];
export const PROCESS_TOOLS = ['run_command', 'spawn_process', 'send_process'];
/** `execute` is another agent's call that runs something without saying what. */
const RUNNING_TOOLS = [...PROCESS_TOOLS, 'bash', 'execute'];

/** Arguments that label a call or say how long to wait for it. */
const INERT_ARGUMENTS = new Set(['description', 'timeout', 'expected_runtime_milliseconds', 'auto_release']);

function isWordList(value: unknown): value is string[] {
  return Array.isArray(value) && value.length > 0 && value.every((word) => typeof word === 'string');
}

/** Any tool with a `command` argument counts as a shell, which takes in other agents' tools. */
export function readCallCommand({ name, arguments: given }: Call): CallCommand | null {
  if (!isObject(given)) return null;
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
function changesNothing([name, value]: [string, unknown]): boolean {
  if (name === 'environment') return Array.isArray(value) && value.length === 0;
  if (name === 'inherit_environment') return value === true;
  if (name === 'working_directory') return value === '' || value === null;
  return INERT_ARGUMENTS.has(name);
}

/** The commands that allow rules must cover one by one; `null` if no prefix can vouch for the call. */
export function coverableCommands(call: Call): Words[] | null {
  const command = readCallCommand(call);
  if (!command || command.form === 'input' || !command.others.every(changesNothing)) return null;
  if (command.form !== 'argv') return plainCommands(command.text);
  return command.words.some((word) => word.includes('\0')) ? null : [command.words];
}

/** `null` for a call of a tool that runs nothing. */
export function surveyCall(call: Call): Survey | null {
  const command = readCallCommand(call);
  const survey = new Survey();
  if (!command) return RUNNING_TOOLS.includes(call.name) ? Object.assign(survey, { blind: true }) : null;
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
