import type { Command } from 'commander';
import { formatSpend } from '../../../protocol/model-use.ts';
import { plainText } from '../../../protocol/terminal-text.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { formatDuration } from '../../../protocol/transcript/notices.ts';
import { type Comparison, describeVerdict, type Try, type TryState, verdictOf } from '../../../protocol/tries.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import { type ApprovalHandler, Approver } from '../../../router/client/approver.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { isAskedByHub } from '../../../router/client/project-commands.ts';
import { inert } from '../common/entry-text.ts';
import {
  type Colour,
  counted,
  headings,
  printJson,
  printLines,
  printNote,
  type TableRow,
  tableLines,
} from '../common/output.ts';
import { commandFor } from '../operate/command.ts';

const STATE_COLOURS: Partial<Record<TryState, Colour>> = { 'needs-you': 'yellow', failed: 'red' };
const FAILED_CHECK_LINES = 10;

function rowOf(each: Try): TableRow {
  const { changes, hasLanded, state } = each;
  const verdict = verdictOf(each);
  const lines = changes?.files ? `${counted(changes.files, 'file')} +${changes.added} -${changes.removed}` : 'none';
  return {
    cells: [
      String(each.number),
      each.label,
      { text: state, colour: STATE_COLOURS[state] },
      hasLanded && !changes?.files ? 'landed' : lines,
      verdict ? { text: describeVerdict(verdict), colour: verdict.status === 'passed' ? 'green' : 'red' } : '-',
      formatDuration(each.durationMs + (each.runningSince === null ? 0 : Date.now() - each.runningSince)),
      formatSpend(each.cost) || '-',
    ],
  };
}

function checkLines(each: Try): string[] {
  const verdict = verdictOf(each);
  if (verdict?.status === 'blocked') return [`Its check could not run: ${verdict.reason}`];
  if (verdict?.status === 'conflict') return [`It conflicts with the base in ${verdict.files.join(', ')}`];
  if (verdict?.status !== 'check-failed') return [];
  return [
    `$ ${verdict.check.command}`,
    ...plainText(verdict.check.output).trimEnd().split('\n').slice(-FAILED_CHECK_LINES),
  ];
}

function sectionOf(each: Try): string[] {
  const lines = [each.answer.trim(), each.error, ...checkLines(each)].filter(Boolean);
  return lines.length === 0 ? [] : [`--- ${each.number}: ${each.label} (${each.sessionId})`, ...lines, ''].map(inert);
}

/** The answers, and then the table, which is so the last thing on the screen. */
export async function printComparison(command: Command, comparison: Comparison): Promise<void> {
  if (command.opts<{ json?: boolean }>().json) return void (await printJson(comparison));
  const { id, tries } = comparison;
  const table = tableLines([
    headings('TRY', 'AGENT', 'STATE', 'CHANGES', 'CHECK', 'TIME', 'COST'),
    ...tries.map(rowOf),
  ]);
  await printLines([...tries.flatMap(sectionOf), ...table]);
  if (!tries.some(({ changes }) => changes?.files)) return;
  printNote(`simplex-hub: to see the diffs: ${commandFor(command, 'tries', id, '--diff')}`);
  printNote(`simplex-hub: to land one and discard the rest: ${commandFor(command, 'tries', id, '--land', 'NUMBER')}`);
}

export type Checking = { check: string | undefined; handler: ApprovalHandler; signal: AbortSignal };

/** Checks the tries, and answers what the hub asks meanwhile. An interrupt cancels the check under way, and the rest. */
export async function checkTries(
  client: HubClient,
  { id, sessionIds }: Comparison,
  checking: Checking,
): Promise<Comparison> {
  const { check, handler, signal } = checking;
  let current: string | undefined;
  const approver = new Approver({
    client,
    handler,
    isOurs: (approval) => approval.sessionId === current && sessionIds.includes(current) && isAskedByHub(approval),
    onError: (error) => printNote(inert(`simplex-hub: ${errorMessage(error)}`)),
  });
  const onData = (comparison: Comparison | null): void => {
    const checked = comparison?.tries.find(({ landing }) => landing.underWay?.checkOnly);
    if (checked && checked.sessionId !== current) printNote(`simplex-hub: checking try ${checked.number}`);
    current = checked?.sessionId;
    approver.update();
  };
  const subscriptions = [
    client.approval.onChange.subscribe(undefined, { onData: (open) => approver.update(open) }),
    client.tries.onChange.subscribe({ id }, { onData }),
  ];
  try {
    return await unlessAborted(client.tries.check.mutate({ id, check }), signal);
  } catch (error) {
    if (signal.aborted && current) await client.changes.cancelLanding.mutate({ id: current }).catch(() => {});
    throw error;
  } finally {
    for (const subscription of subscriptions) subscription.unsubscribe();
  }
}
