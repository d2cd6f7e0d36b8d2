import type { Content } from '../content.ts';
import { readResponseReport } from '../event-reports.ts';
import { asArray, asObject, asString, type JsonObject } from '../json.ts';
import { readContent } from '../read-events.ts';
import type { History } from '../worker-data.ts';
import { responseRow } from './response-row.ts';
import { type NoticeRow, type ResponseRow, type Round, type Row, type RowBase, runKey } from './rows.ts';

/** Whether the log goes on beyond the folded entries. What history has there is not missing, only out of sight. */
export type Edges = { hasOlder: boolean; hasNewer: boolean };

/** What history adds to one round. `before` holds what comes earlier in history and belongs to no round. */
type Additions = { before: Row[]; words: Row | null; responses: ResponseRow[] };

/**
 * The rounds' rows, completed from the worker's history. History is tied to a round by identity alone; whatever
 * has no round is shown apart, under a notice that says so.
 */
export function joinHistory(rounds: readonly Round[], history: History, edges: Edges): Row[] {
  const byRun = new Map(rounds.map((round) => [runKey(round.workerId, round.runId), round]));
  const additions = new Map<Round, Additions>();
  let strays: Row[] = [];
  let top: Row[] = [];

  function claim(identity: unknown): { round: Round; added: Additions } | null {
    const { worker_id, run_id } = asObject(identity);
    const round = asString(run_id) ? byRun.get(runKey(asString(worker_id), asString(run_id))) : undefined;
    if (!round) return null;
    const added = additions.get(round) ?? { before: [], words: null, responses: [] };
    if (additions.size === 0) top = strays;
    else added.before = added.before.concat(strays);
    strays = [];
    additions.set(round, added);
    return { round, added };
  }

  for (const [turnIndex, turn] of asArray(history.turns).map(asObject).entries()) {
    const words = readWords(base(`h${turnIndex}`), turn);
    const source = claim(turn.source);
    // A later turn of the same run is a message that steered it.
    if (source) source.added.words ??= words;
    else if (words) strays.push(words);

    for (const [stepIndex, step] of asArray(turn.steps).map(asObject).entries()) {
      const commit = asString(step.commit_sequence);
      const run = commit ? claim(step.execution) : null;
      if (run?.round.commits.has(commit)) continue;
      const row = responseRow(base(`h${turnIndex}.${stepIndex}`), readResponseReport(step));
      // A logged response without a commit sequence may or may not be this one.
      if (row && run && !run.round.commits.has('')) run.added.responses.push(row);
      else if (row) strays.push(row);
    }
  }
  if (additions.size === 0 && !edges.hasNewer) [top, strays] = [strays, []];

  const last = rounds.findLast((round) => additions.has(round));
  const body = rounds.flatMap((round) => {
    const added = additions.get(round);
    const rows = [...round.rows.values()];
    if (!added) return rows;
    const cut = { start: edges.hasOlder && !rows.some(beginsRun), end: edges.hasNewer };
    const after = round === last && !edges.hasNewer ? strays : [];
    return [...apart(added.before), ...complete(rows, added, cut), ...apart(after)];
  });
  return edges.hasOlder ? body : [...apart(top, history.truncated), ...body];
}

function beginsRun(row: Row): boolean {
  return row.kind === 'input' && !row.steered;
}

function base(key: string): RowBase {
  return { key, cursor: 0, at: 0 };
}

function readWords(at: RowBase, turn: JsonObject): Row | null {
  const content: Content[] = readContent(turn.user);
  if (content.length === 0 || turn.internal_input !== undefined) return null;
  return { ...at, kind: 'input', operation: 'message', content, state: 'admitted', reason: '' };
}

function apart(rows: Row[], truncated = false): Row[] {
  const [first] = rows;
  if (!first) return [];
  const notice = (part: string, title: string, hint?: string): NoticeRow => ({
    ...base(`${first.key}.${part}`),
    kind: 'notice',
    code: 'history',
    tone: 'plain',
    title,
    hint,
  });
  const hint = `These messages match no run in the hub’s log, and come without their tool calls.${
    truncated ? ' Still older ones were left out for their size.' : ''
  }`;
  return [notice('from', 'From the worker’s history', hint), ...rows, notice('to', 'End of the worker’s history')];
}

/** Decimal strings of any length. */
function isBefore(first: string, second: string): boolean {
  return first.length === second.length ? first < second : first.length < second.length;
}

/** `cut` says at which ends this round may go on outside the folded entries. */
function complete(rows: Row[], added: Additions, cut: { start: boolean; end: boolean }): Row[] {
  const words = added.words?.kind === 'input' ? added.words : null;
  const result: Row[] = words && !cut.start && !rows.some(beginsRun) ? [words] : [];
  const missing = added.responses.toReversed();
  let visible = !cut.start;

  function restoreBefore(commit: string | null): void {
    for (let next = missing.at(-1); next; next = missing.at(-1)) {
      if (commit !== null && !isBefore(next.commitSequence, commit)) break;
      if (visible) result.push(next);
      missing.pop();
    }
    visible = true;
  }

  for (const row of rows) {
    if (row.kind === 'response') restoreBefore(row.commitSequence);
    if (row.kind === 'outcome') restoreBefore(null);
    result.push(row.kind === 'input' && !row.content && words ? { ...row, content: words.content } : row);
  }
  if (!cut.end) restoreBefore(null);
  return result;
}
