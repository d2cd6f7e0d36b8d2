/** Runs of reads and searches, which a reader seldom needs one by one. */
import { toolNamed } from '../tools.ts';
import { toolStatus } from './describe.ts';
import { plural } from './notices.ts';
import type { Row, ToolRow } from './rows.ts';

/** `rows` are its calls and any bare reasoning between them. */
export type Looks = { kind: 'looks'; key: string; rows: Row[] };

/** One that failed, was refused or waits for a person keeps its own line. */
function isLook(row: Row): row is ToolRow {
  if (row.kind !== 'tool' || row.unmatched || toolNamed(row.call.name)?.kind !== 'read') return false;
  const status = toolStatus(row);
  return status === 'done' || status === 'running';
}

function isBareReasoning(row: Row): boolean {
  return (
    row.kind === 'response' && !row.shortened && !row.interrupted && row.content.every(({ raw }) => !/\S/.test(raw))
  );
}

/** The rows, with two or more looks in a row as one item. */
export function foldLooks(rows: readonly Row[]): (Row | Looks)[] {
  const items: (Row | Looks)[] = [];
  let run: Row[] = [];
  function endRun(): void {
    const looks = run.slice(0, run.findLastIndex(isLook) + 1);
    const folded = looks.length > 1 ? looks.length : 0;
    if (folded > 0) items.push({ kind: 'looks', key: `looks.${looks[0]?.key}`, rows: looks });
    for (const row of run.slice(folded)) items.push(row);
    run = [];
  }
  for (const row of rows) {
    if (isLook(row) || (run.length > 0 && isBareReasoning(row))) run.push(row);
    else {
      if (run.length > 0) endRun();
      items.push(row);
    }
  }
  endRun();
  return items;
}

/** Such as "3 reads, 2 searches". */
export function describeLooks({ rows }: Looks): string {
  const names = rows.flatMap((row) => (row.kind === 'tool' ? row.call.name : []));
  const searches = names.filter((name) => /search|list/.test(name)).length;
  const reads = names.length - searches;
  const parts = [reads > 0 && plural(reads, 'read'), searches > 0 && `${searches} search${searches === 1 ? '' : 'es'}`];
  return parts.filter(Boolean).join(', ');
}
