import type { CallFacts } from '../../../protocol/confinement.ts';
import { isObject, isTooDeep } from '../../../protocol/json.ts';
import { withEndingsOf } from '../../../protocol/line-endings.ts';
import { quoteWord } from '../../../protocol/shell-quoting.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import { showValue } from '../../../protocol/transcript/notices.ts';
import type { Call } from '../../../protocol/worker-data.ts';

/** With `isOnDisk`, `before` is the file as it stands, so the lines that stay are no part of what the call does. */
export type FileChange = { path: string; before: string; after: string; note?: string; isOnDisk?: boolean };

/** Every argument is in exactly one of these. */
export type ArgumentLayout = {
  command?: string;
  edits: FileChange[];
  blocks: [name: string, text: string][];
  fields: [name: string, value: string][];
};

const BYTE_ORDER_MARK = '\uFEFF';
const MAX_MEMBERS = 64;
const FIELD_CHARS = 160;
export const MAX_DIFFS = 20;

function isText(value: unknown): value is string {
  return typeof value === 'string';
}

/** How another agent describes an edit. A member that a diff would not show rules it out. */
function isAgentDiffs(value: unknown): value is { path: string; oldText: string; newText: string }[] {
  const isDiff = (each: unknown): boolean =>
    isObject(each) && Object.keys(each).length === 3 && [each.path, each.oldText, each.newText].every(isText);
  return Array.isArray(value) && value.length > 0 && value.length <= MAX_DIFFS && value.every(isDiff);
}

function wholeFileChange(path: string, content: string, before: CallFacts['before']): FileChange {
  if (before === undefined) return { path, before: '', after: content, note: 'Whole file' };
  if (before === null) return { path, before: '', after: content, note: 'New file' };
  // The worker keeps a file's line endings and byte order mark, so the diff is of what it would really write.
  const text = withEndingsOf(before, 0, before.length, content);
  const after = before.startsWith(BYTE_ORDER_MARK) && !text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK + text : text;
  return { path, before, after, note: before === after ? 'No change' : 'Replaces the file', isOnDisk: true };
}

/** A tool's own view takes only the arguments that have the shape it expects. All others are listed after it. */
export function layOutArguments(call: Call, facts?: CallFacts | null): ArgumentLayout {
  const values = call.arguments;
  if (values === undefined) return { edits: [], blocks: [], fields: [] };
  if (!isObject(values) || Object.keys(values).length > MAX_MEMBERS || isTooDeep(values)) {
    const label = isText(values) ? 'Arguments (not valid JSON)' : 'Arguments';
    return { edits: [], blocks: [[label, showValue(values)]], fields: [] };
  }

  const layout: ArgumentLayout = { edits: [], blocks: [], fields: [] };
  const { command, executable, arguments: words = [], path, old_text, new_text, content, diffs } = values;
  const kind = toolNamed(call.name)?.kind;
  let taken: string[] = [];
  if (call.name === 'spawn_process' && isText(executable) && Array.isArray(words) && words.every(isText)) {
    layout.command = [executable, ...words].map(quoteWord).join(' ');
    taken = ['executable', 'arguments'];
  } else if (call.name === 'str_replace_edit' && isText(path) && isText(old_text) && isText(new_text)) {
    layout.edits = [{ path, before: old_text, after: new_text }];
    taken = ['path', 'old_text', 'new_text'];
  } else if (call.name === 'write_file' && isText(path) && isText(content)) {
    layout.edits = [wholeFileChange(path, content, facts?.before)];
    taken = ['path', 'content'];
  } else if (call.name === 'edit' && isAgentDiffs(diffs)) {
    layout.edits = diffs.map((diff) => ({ path: diff.path, before: diff.oldText, after: diff.newText }));
    taken = ['diffs'];
  } else if (
    (kind === 'network' || (kind === 'command' && call.name !== 'spawn_process')) &&
    isText(command) &&
    command !== ''
  ) {
    layout.command = command;
    taken = ['command'];
  }

  for (const [name, value] of Object.entries(values)) {
    if (taken.includes(name)) continue;
    const short = isText(value) && value.trim() === value && value !== '' ? value : JSON.stringify(value);
    if (short.length <= FIELD_CHARS && !(isText(value) && value.includes('\n'))) layout.fields.push([name, short]);
    else layout.blocks.push([name, showValue(value)]);
  }
  return layout;
}
