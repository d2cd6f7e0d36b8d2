import { formatSpend } from '../../../protocol/model-use.ts';
import type { Session, SessionStatus } from '../../../protocol/session.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { inert } from '../common/entry-text.ts';
import {
  type Colour,
  counted,
  headings,
  printJson,
  printLines,
  printNote,
  roughly,
  type TableRow,
  tableLines,
} from '../common/output.ts';
import { hubCommand, withHub } from './command.ts';
import { queuedIn, requestLine } from './queue.ts';
import { obstacleLine } from './starting.ts';

const COLOURS: Partial<Record<SessionStatus, Colour>> = { working: 'green', failed: 'red' };

function stateOf({ pendingApprovals, status, worker }: Session): { text: string; colour?: Colour } {
  if (worker?.waitingForSpace) return { text: 'needs-space', colour: 'yellow' };
  return pendingApprovals > 0
    ? { text: 'needs-approval', colour: 'yellow' }
    : { text: status, colour: COLOURS[status] };
}

function waitingOf(session: Session): string {
  const { length } = queuedIn(session);
  if (length === 0) return '-';
  return session.hold ? `${length} held` : String(length);
}

function rowOf(session: Session): TableRow {
  const { id, spec, confirmMode, lastEvent, createdAt, parent, archived } = session;
  const active = `${roughly(Date.now() - (lastEvent?.at ?? createdAt))} ago`;
  const title = (archived ? '(archived) ' : '') + (session.title ?? parent?.task ?? '-');
  const cost = formatSpend(session.cost) || '-';
  const workspace = spec.workspace || '-';
  return {
    cells: [id, stateOf(session), confirmMode, spec.model || '-', active, workspace, waitingOf(session), cost, title],
  };
}

function queueLines(session: Session): string[] {
  const held = session.hold ? [inert(`held: ${session.hold.message}`)] : [];
  const shortage = session.worker?.waitingForSpace;
  const stalled = shortage ? [inert(`waiting for space: ${shortage}`)] : [];
  const obstacle = obstacleLine(session);
  return [
    ...held,
    ...stalled,
    ...(obstacle ? [obstacle] : []),
    ...queuedIn(session).map((request) => `waiting ${requestLine(request)}`),
  ];
}

function subagentLines({ id }: Session, listed: Session[]): string[] {
  const children = listed.filter(({ parent }) => parent?.sessionId === id);
  return tableLines(
    children.map((child) => ({ cells: ['subagent', child.id, stateOf(child), child.parent?.task ?? ''] })),
  );
}

export function main(args: string[]): Promise<number> {
  const command = hubCommand('sessions', "Lists a running hub's sessions.", [
    'simplex-hub sessions',
    'simplex-hub sessions build',
    "simplex-hub sessions --json | jq -r '.[] | select(.connected) | .id'",
  ])
    .argument('[session]', 'only this one, with its subagents and each message that waits in it')
    .option('-a, --all', 'include archived sessions and stopped subagents')
    .option('--json', 'print an array of whole sessions');

  return withHub(command, args, async ({ client }) => {
    const [id] = command.args;
    const { all, json } = command.opts<{ all?: boolean; json?: boolean }>();
    const named = id === undefined ? undefined : await client.session.get.query({ id });
    const listed = await client.session.list.query();
    const found = named ? [named] : listed.filter((session) => all || !isStoppedSubagent(session));
    const shown = found.filter(({ archived }) => !archived || all || named);
    const top = headings('SESSION', 'STATE', 'CONFIRM', 'MODEL', 'ACTIVE', 'WORKSPACE', 'WAITING', 'COST', 'TITLE');
    if (json) await printJson(shown);
    else if (found.length === 0)
      printNote('No sessions yet. Make one with: simplex-hub send --create NAME "your prompt"');
    else if (shown.length > 0) await printLines(tableLines([top, ...shown.map(rowOf)]));
    if (named && !json) await printLines([...queueLines(named), ...subagentLines(named, listed)]);
    const total = named || json ? null : await client.hub.cost.query();
    if (total?.usd) printNote(`All sessions, deleted ones included, have cost ${formatSpend(total)}`);
    const hidden = found.length - shown.length;
    if (hidden > 0 && !json) printNote(`${counted(hidden, 'archived session')} not shown; add --all`);
    return 0;
  });
}
