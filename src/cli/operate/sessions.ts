import type { Session } from '../../../protocol/session.ts';
import {
  type Colour,
  headings,
  printJson,
  printLines,
  printNote,
  type Row,
  roughly,
  tableLines,
} from '../common/output.ts';
import { hubCommand, withHub } from './command.ts';

function stateOf({ pendingApprovals, connected, activeRunId, process: worker }: Session): {
  text: string;
  colour?: Colour;
} {
  if (pendingApprovals > 0) return { text: 'needs-approval', colour: 'yellow' };
  if (worker?.state === 'stopping') return { text: 'stopping' };
  if (connected) return activeRunId ? { text: 'working', colour: 'green' } : { text: 'idle' };
  if (worker?.state === 'failed') return { text: 'failed', colour: 'red' };
  return { text: worker?.exitedAt === null ? 'connecting' : 'stopped' };
}

function rowOf(session: Session): Row {
  const { id, spec, confirmMode, lastEvent, createdAt } = session;
  const active = `${roughly(Date.now() - (lastEvent?.at ?? createdAt))} ago`;
  return { cells: [id, stateOf(session), confirmMode, spec.model || '-', active, spec.workspace || '-'] };
}

export function main(args: string[]): Promise<number> {
  const command = hubCommand('sessions', "Lists a running hub's sessions.", [
    'simplex-hub sessions',
    "simplex-hub sessions --json | jq -r '.[] | select(.connected) | .id'",
  ]).option('--json', 'print an array of whole sessions');

  return withHub(command, args, async ({ client }) => {
    const sessions = await client.session.list.query();
    const top = headings('SESSION', 'STATE', 'CONFIRM', 'MODEL', 'ACTIVE', 'WORKSPACE');
    if (command.opts().json) await printJson(sessions);
    else if (sessions.length > 0) await printLines(tableLines([top, ...sessions.map(rowOf)]));
    else printNote('No sessions yet. Make one with: simplex-hub send --create NAME "your prompt"');
    return 0;
  });
}
