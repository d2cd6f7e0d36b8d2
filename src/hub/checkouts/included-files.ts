import { isUtf8 } from 'node:buffer';
import { appendFileSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../../system/files.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { rememberCopied } from './git/copied-files.ts';
import { ignoreLineFor, namePaths, nulSeparated, type RawPath, rawPath, shownPath } from './git/raw-paths.ts';
import { readCommitted } from './git/trees.ts';
import { recordMade } from './ignored-files.ts';
import type { Task } from './task.ts';

const LIST_FILE = '.worktreeinclude';
const MAX_INCLUDED = { files: 10_000, bytes: 256 * 1024 * 1024 };
const MAX_LIST_BYTES = 1024 * 1024;
const MAX_NOTED_LINES = 10;

/** To git, a pattern that begins with `./` matches nothing. */
function patternOf(line: string): string {
  return line.replace(/^(!?)\.\//, '$1/');
}

/** Those of the `asked` lines, by index, that match none of the paths. */
async function idleAmong({ store }: Task, lines: string[], asked: Set<number>, paths: RawPath[]): Promise<Set<number>> {
  const idle = new Set(asked);
  using folder = store.scratch();
  using noIndex = store.scratch();
  mkdirSync(folder.path);
  const call = { workTree: folder.path, index: noIndex.path, input: nulSeparated(paths), accept: [0, 1] };
  // Git names one line for each path, so a line may be hidden behind another.
  for (let hasFound = paths.length > 0; hasFound && idle.size > 0; ) {
    const patterns = lines.map((line, at) => (idle.has(at) ? patternOf(line) : ''));
    writeFileSync(join(folder.path, '.gitignore'), patterns.join('\n'));
    const fields = await store.git.fields(['check-ignore', '-z', '-v', '--stdin'], call);
    const found = fields.filter((_, at) => at % 4 === 1 && fields[at - 1] === '.gitignore');
    const before = idle.size;
    for (const number of found) idle.delete(Number(number) - 1);
    hasFound = idle.size < before;
  }
  return idle;
}

async function notesOnIdleLines(
  task: Task,
  lines: string[],
  { listed, ignored }: Record<'listed' | 'ignored', RawPath[]>,
): Promise<string[]> {
  const patterns = new Set(lines.flatMap((line, at) => (/^(\s*$|#|!)/.test(line) ? [] : [at])));
  const idle = await idleAmong(task, lines, patterns, ignored);
  const unmatched = await idleAmong(task, lines, idle, listed);
  return [...idle].slice(0, MAX_NOTED_LINES).map((at) => {
    const cause = unmatched.has(at)
      ? `matches no file in ${task.checkout.repository}`
      : 'matches only files that git does not ignore';
    return `${LIST_FILE}:${at + 1}: "${lines[at]?.slice(0, 200)}" ${cause}, so it copied nothing.`;
  });
}

/** Copies the ignored files that the base's `.worktreeinclude` lists. */
export async function copyIncluded(task: Task): Promise<string[]> {
  const { store, checkout } = task;
  const content = await readCommitted(store.git, checkout.baseCommit, LIST_FILE, MAX_LIST_BYTES);
  if (content === null) return [];
  if (content.includes(0) || !isUtf8(content)) {
    const at = content
      .toString('latin1')
      .split('\n')
      .findIndex((line) => line.includes('\0') || !isUtf8(Buffer.from(line, 'latin1')));
    return [
      `${LIST_FILE}:${at + 1}: this is not UTF-8 text, so nothing was copied; save the file as UTF-8, and commit it.`,
    ];
  }
  const lines = decodeText(LIST_FILE, content).split(/\r\n?|\n/);
  using list = store.scratch();
  using noIndex = store.scratch();
  writeFileSync(list.path, lines.map(patternOf).join('\n'));
  const where = { workTree: checkout.repository, index: noIndex.path };
  const listed = await store.git.fields(['ls-files', '-z', '-o', '-i', `--exclude-from=${list.path}`], where);
  const asked = { ...where, input: nulSeparated(listed.map((path) => `./${path}`)), accept: [0, 1] };
  const ignored = await store.git.fields(['check-ignore', '-z', '--stdin'], asked);
  const copied: string[] = [];
  const made: string[] = [];
  const skipped: string[] = [];
  let bytes = 0;
  for (const path of ignored.map((each) => shownPath(each.slice('./'.length)))) {
    try {
      const source = realpathSync(join(checkout.repository, path));
      const stats = statSync(source);
      const fits = copied.length < MAX_INCLUDED.files && bytes + stats.size <= MAX_INCLUDED.bytes;
      if (!stats.isFile() || !fits) throw new Error('not a file, or too much');
      // A copy of what a link leads to could hand the agent a file that it may not read.
      if (task.files.bringIn(source, path, liesWithin(checkout.repository, source) ? 'copy' : 'link')) made.push(path);
      bytes += stats.size;
      copied.push(path);
    } catch {
      skipped.push(path);
    }
  }
  // They stay out of checkpoints, and so off the branch, even if the agent deletes .gitignore.
  appendFileSync(store.pathOf('info/exclude'), copied.map(rawPath).map(ignoreLineFor).join(''), 'latin1');
  rememberCopied(store, copied.map(rawPath));
  recordMade(task, made.map(rawPath));
  const notes = await notesOnIdleLines(task, lines, { listed: listed.map((path) => `./${path}`), ignored });
  const limit = `it copies up to ${MAX_INCLUDED.files} regular files and ${MAX_INCLUDED.bytes} bytes`;
  return skipped.length > 0 ? [...notes, `${LIST_FILE} did not copy ${namePaths(skipped, 5)}: ${limit}.`] : notes;
}
