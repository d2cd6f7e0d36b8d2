/** A file's diff in git's format. */
import type { DiffHunk, FileDiff } from '../../../protocol/changes.ts';
import { revealHidden } from '../../../protocol/text.ts';
import { type Colour, paint } from '../common/output.ts';

const SUBMODULE_MODE = '160000';
const LINE_COLOURS: Record<string, Colour> = { '+': 'green', '-': 'red', '@': 'dim' };

function quotedPath(path: string): string {
  const octal = (char: string): string =>
    [...Buffer.from(char)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  const escaped = path.replace(/["\\]/g, '\\$&').replace(/\p{C}/gu, octal);
  return escaped === path && !path.includes(' ') ? path : `"${escaped}"`;
}

/** Why the hub's diff cannot be applied to give the file exactly; `null` if it can. */
export function whyInexact({ path, oldPath, oldMode, newMode, binary, truncated, hunks }: FileDiff): string | null {
  if (binary) return 'binary';
  if (truncated) return 'too long';
  if ([oldMode, newMode].includes(SUBMODULE_MODE)) return 'a submodule';
  if (oldMode && newMode && oldMode.slice(0, 2) !== newMode.slice(0, 2)) return 'changed between file and link';
  const texts = [path, oldPath ?? '', ...hunks.flatMap(({ lines }) => lines)];
  return texts.some((text) => text.includes('\uFFFD')) ? 'may not be UTF-8' : null;
}

function hunkLines({ oldStart, newStart, lines }: DiffHunk): string[] {
  const count = (sign: string): number => lines.filter((line) => line[0] === ' ' || line[0] === sign).length;
  return [`@@ -${oldStart},${count('-')} +${newStart},${count('+')} @@`, ...lines];
}

function modeLines({ oldMode, newMode }: FileDiff): string[] {
  if (oldMode === null) return [`new file mode ${newMode}`];
  if (newMode === null) return [`deleted file mode ${oldMode}`];
  return oldMode === newMode ? [] : [`old mode ${oldMode}`, `new mode ${newMode}`];
}

function partsOf(diff: FileDiff): { first: string; header: string[]; body: string[]; differ: string } {
  const { path, oldPath, oldMode, newMode, hunks } = diff;
  const [a, b] = [quotedPath(`a/${oldPath ?? path}`), quotedPath(`b/${path}`)];
  const [before, after] = [oldMode ? a : '/dev/null', newMode ? b : '/dev/null'];
  const rename = oldPath === null ? [] : [`rename from ${quotedPath(oldPath)}`, `rename to ${quotedPath(path)}`];
  return {
    first: `diff --git ${a} ${b}`,
    header: [...modeLines(diff), ...rename],
    body: hunks.length > 0 ? [`--- ${before}`, `+++ ${after}`, ...hunks.flatMap(hunkLines)] : [],
    differ: `Binary files ${before} and ${after} differ`,
  };
}

/** An inexact file is marked as binary, so that `git apply` refuses the patch instead of writing something else. */
export function patchLines(diff: FileDiff): string[] {
  const { first, header, body, differ } = partsOf(diff);
  const text = [first, ...header, ...body];
  if (whyInexact(diff) === null) return text;
  const mark = [first, ...header, 'index 0000000..0000000', differ];
  return body.length > 0 ? [...text, ...mark] : mark;
}

export function terminalDiffLines(diff: FileDiff): string[] {
  const { first, header, body, differ } = partsOf(diff);
  const shown = (line: string): string => revealHidden(line.replace(/\r$/, '^M'));
  return [
    ...[first, ...header].map((line) => paint(shown(line), 'yellow')),
    ...body.map((line) => paint(shown(line), LINE_COLOURS[line.charAt(0)])),
    ...(diff.binary ? [shown(differ)] : []),
    ...(diff.truncated ? [paint('(the rest of this diff is too long to show)', 'yellow')] : []),
  ];
}
