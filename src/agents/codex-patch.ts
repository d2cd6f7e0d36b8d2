/** Reads the format of Codex's `apply_patch`, to say which files it would change, and how. */
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';

const HEADING = /^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/s;

/** As Rust trims, which takes U+0085 for a space and a byte-order mark for none. */
function trimmed(text: string): string {
  return text.replace(/^\p{White_Space}+|(?<!\p{White_Space})\p{White_Space}+$/gu, '');
}

export function readPatch(patch: string): Pick<ToolCallUpdate, 'kind' | 'rawInput' | 'content'> {
  const diffs: { type: 'diff'; path: string; oldText: string; newText: string }[] = [];
  const paths = new Set<string>();
  const verbs = new Set<string>();
  for (const line of patch.split('\n')) {
    // Codex takes a heading with space around it, so a line of context that looks like one counts too.
    const [, verb, path] = HEADING.exec(trimmed(line)) ?? [];
    const diff = diffs.at(-1);
    if (verb && path) {
      verbs.add(verb);
      paths.add(path).add(trimmed(path));
      if (verb !== 'Move to') diffs.push({ type: 'diff', path, oldText: '', newText: '' });
    } else if (diff && /^[ +-]/.test(line)) {
      if (!line.startsWith('+')) diff.oldText += `${line.slice(1)}\n`;
      if (!line.startsWith('-')) diff.newText += `${line.slice(1)}\n`;
    }
  }
  const moves = verbs.has('Move to') ? 'move' : 'edit';
  return { kind: verbs.has('Delete File') ? 'delete' : moves, rawInput: { paths: [...paths], patch }, content: diffs };
}
