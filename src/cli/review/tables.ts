import type { ChangedFile, Checkpoint, Overlap } from '../../../protocol/changes.ts';
import { counted, headings, roughly, shortId, type TableRow, tableLines } from '../common/output.ts';
import { changedFileName } from './words.ts';

function fileRow({ status, path, oldPath, added, removed, binary, oldMode, newMode }: ChangedFile): TableRow {
  const name = oldPath === null ? changedFileName(path) : `${changedFileName(oldPath)} -> ${changedFileName(path)}`;
  const mode = oldMode && newMode && oldMode !== newMode ? ` (mode ${oldMode} -> ${newMode})` : '';
  const counts: TableRow['cells'] = [
    { text: `+${added}`, colour: 'green' },
    { text: `-${removed}`, colour: 'red' },
  ];
  return { cells: [status, ...(binary ? ['binary', ''] : counts), name + mode] };
}

export function filesTable(files: ChangedFile[]): string[] {
  const sum = (side: 'added' | 'removed'): number => files.reduce((all, file) => all + file[side], 0);
  const total = `${counted(files.length, 'file')} changed, +${sum('added')} -${sum('removed')}`;
  return [...tableLines(files.map(fileRow)), total];
}

export function checkpointsTable(checkpoints: Checkpoint[]): string[] {
  const rows = checkpoints.map(({ id, reason, at, runId }) => ({
    cells: [id, reason, roughly(Date.now() - at), shortId(runId ?? '')],
  }));
  return tableLines([headings('CHECKPOINT', 'TAKEN', 'AGE', 'RUN'), ...rows]);
}

export function overlapsTable(overlaps: Overlap[]): string[] {
  const rows = overlaps.flatMap(({ sessionId, paths, conflicts }) => {
    const conflicting = new Set(conflicts);
    return [...new Set([...conflicts, ...paths])].map((path): TableRow => {
      const outcome = conflicting.has(path) ? ({ text: 'conflicts', colour: 'red' } as const) : 'merges';
      return { cells: [sessionId ?? '(the base)', outcome, changedFileName(path)] };
    });
  });
  return tableLines([headings('ALSO CHANGED BY', 'OUTCOME', 'FILE'), ...rows]);
}
