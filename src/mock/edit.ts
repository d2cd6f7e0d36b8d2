import type { MockReply, MockTurn, ToolUse } from './turn.ts';

const FOLDER = 'mock-demo';
const LIST = `${FOLDER}/wishes.ts`;
const LIST_END = '];\n';
const MAX_WISH_CHARS = 60;
const MAX_LIST_LINES = 2000;

type Call = NonNullable<MockReply['calls']>[number];

/** The last line, since the hub may put a note of its own before the message. */
function wishIn(prompt: string): string {
  const line = prompt.trim().split('\n').at(-1) || 'Nothing in particular';
  return [...line].slice(0, MAX_WISH_CHARS).join('').trim();
}

function listWith(entries: string[]): string {
  return `/** What the mock model was asked for, oldest first. */
export const wishes: string[] = [
${entries.join('\n')}
${LIST_END}
export function latestWish(): string | undefined {
  return wishes.at(-1);
}
`;
}

/** It keeps the entries of both sides of a conflict. */
function rewriteList(read: ToolUse, added: string[]): Call {
  const entries = new Set(read.blocks.text?.match(/^ {2}".*",$/gm));
  return { name: 'write_file', arguments: { path: LIST, content: listWith([...entries, ...added]) } };
}

function addToList(read: ToolUse, wish: string): Call {
  const entry = `  ${JSON.stringify(wish)},`;
  const text = read.blocks.text ?? '';
  const isIntact = text.split(`\n${LIST_END}`).length === 2 && !/^<{7}/m.test(text);
  if (isIntact) {
    const edit = { old_text: `\n${LIST_END}`, new_text: `\n${entry}\n${LIST_END}` };
    return { name: 'str_replace_edit', arguments: { path: LIST, ...edit } };
  }
  return rewriteList(read, [entry]);
}

function writeNote(wish: string): Call {
  const words = wish.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['note'];
  const path = `${FOLDER}/notes/${words.slice(0, 5).join('-')}.md`;
  const content = `# ${wish}\n\nThe offline mock model wrote this note, so that there is a change to review.\n`;
  return { name: 'write_file', arguments: { path, content } };
}

/** Adds the message to a list and writes a note on it. Two sessions share the list, and so can be seen to conflict. */
export function editFiles({ prompt, uses }: MockTurn): MockReply {
  const [read, ...writes] = uses;
  if (!read) {
    const calls = [{ name: 'read_text', arguments: { path: LIST, count: MAX_LIST_LINES } }];
    return { text: 'I will see whether there is a list of wishes yet.', calls };
  }
  const isConflict = /^<{7}/m.test(read.blocks.text ?? '') && prompt.includes('conflict markers');
  if (writes.length === 0 && isConflict) {
    return { text: 'I will keep the wishes of both sides.', calls: [rewriteList(read, [])] };
  }
  if (writes.length === 0) {
    const wish = wishIn(prompt);
    return { text: 'I will add this one, with a note.', calls: [addToList(read, wish), writeNote(wish)] };
  }
  const failure = writes.find((write) => write.failed);
  if (failure) return { text: `I could not make every edit. ${failure.text}` };
  return { text: `I edited ${writes.map((write) => `\`${write.arguments.path}\``).join(' and ')}.` };
}
