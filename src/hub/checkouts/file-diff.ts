/** One changed file, as the API shows it. */
import { extname } from 'node:path';
import type { ChangedFile, DiffHunk, FileDiff, FileStatus } from '../../../protocol/changes.ts';
import { shownPath } from './git/raw-paths.ts';
import type { GitDirectory } from './git/runner.ts';
import { type CountedChange, GITLINK_MODE, type TreeEntry } from './git/trees.ts';

const MAX_DIFF_BYTES = 1024 * 1024;
const MAX_IMAGE_BYTES = 2 * 1024 * 1024;
const IMAGE_TYPES = new Map(
  Object.entries({
    ...{ '.png': 'image/png', '.jpg': 'image/jpeg', '.jpeg': 'image/jpeg', '.gif': 'image/gif' },
    ...{ '.webp': 'image/webp', '.avif': 'image/avif', '.bmp': 'image/bmp', '.ico': 'image/x-icon' },
  }),
);

type Hunks = Pick<FileDiff, 'hunks' | 'truncated'>;

function statusOf({ before, after }: CountedChange): FileStatus {
  if (!before) return 'added';
  if (!after) return 'deleted';
  return before.path === after.path ? 'modified' : 'renamed';
}

export function changedFile(change: CountedChange): ChangedFile {
  const { path, before, after, lines } = change;
  const status = statusOf(change);
  return {
    path: shownPath(path),
    status,
    added: lines?.added ?? 0,
    removed: lines?.removed ?? 0,
    oldPath: before && status === 'renamed' ? shownPath(before.path) : null,
    oldMode: before?.mode ?? null,
    newMode: after?.mode ?? null,
    binary: lines === null,
    version: Bun.hash(JSON.stringify([before, after])).toString(36),
  };
}

/** The output's lines. The last is `""`, unless it has no line break or was cut. */
async function linesOf(git: GitDirectory, args: string[]): Promise<{ lines: string[]; isCut: boolean }> {
  const { stdout, isCut } = await git.run(args, { maxBytes: MAX_DIFF_BYTES, excess: 'cut' });
  return { lines: stdout.toString().split('\n'), isCut };
}

async function wholeFile(
  git: GitDirectory,
  entry: TreeEntry | null,
  sign: '+' | '-',
): Promise<{ lines: string[]; isCut: boolean }> {
  if (!entry) return { lines: [], isCut: false };
  if (entry.mode === GITLINK_MODE) return { lines: [`${sign}Subproject commit ${entry.object}`], isCut: false };
  const { lines, isCut } = await linesOf(git, ['cat-file', 'blob', entry.object]);
  const signed = lines.map((line) => sign + line);
  const isUnended = lines.at(-1) !== '' && !isCut;
  return { lines: isUnended ? [...signed, '\\ No newline at end of file'] : signed.slice(0, -1), isCut };
}

async function hunksOf(git: GitDirectory, { before, after }: CountedChange): Promise<Hunks> {
  if (!before || !after || [before.mode, after.mode].includes(GITLINK_MODE)) {
    const [old, fresh] = await Promise.all([wholeFile(git, before, '-'), wholeFile(git, after, '+')]);
    const lines = [...old.lines, ...fresh.lines];
    const hunk = { oldStart: Math.min(1, old.lines.length), newStart: Math.min(1, fresh.lines.length), lines };
    return { hunks: lines.length > 0 ? [hunk] : [], truncated: old.isCut || fresh.isCut };
  }
  const { lines, isCut } = await linesOf(git, ['diff', '--no-ext-diff', '--no-textconv', before.object, after.object]);
  const hunks: DiffHunk[] = [];
  for (const line of lines.slice(0, -1)) {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (header) hunks.push({ oldStart: Number(header[1]), newStart: Number(header[2]), lines: [] });
    else hunks.at(-1)?.lines.push(line);
  }
  return { hunks, truncated: isCut };
}

async function imageOf(git: GitDirectory, change: CountedChange): Promise<FileDiff['image']> {
  const mediaType = IMAGE_TYPES.get(extname(change.path).toLowerCase());
  if (!mediaType) return null;
  const limit = { maxBytes: MAX_IMAGE_BYTES, excess: 'cut' } as const;
  const read = (entry: TreeEntry | null) => entry && git.run(['cat-file', 'blob', entry.object], limit);
  const [before, after] = await Promise.all([read(change.before), read(change.after)]);
  if (before?.isCut || after?.isCut) return null;
  return {
    mediaType,
    before: before?.stdout.toString('base64') ?? null,
    after: after?.stdout.toString('base64') ?? null,
  };
}

export async function fileDiff(git: GitDirectory, change: CountedChange): Promise<FileDiff> {
  const file = changedFile(change);
  if (file.binary) return { ...file, hunks: [], truncated: false, image: await imageOf(git, change) };
  return { ...file, ...(await hunksOf(git, change)), image: null };
}
