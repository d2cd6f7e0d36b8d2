import type { Approval } from '../../../protocol/approvals.ts';
import { approvalText, offersAuto } from '../common/approval-text.ts';
import {
  headings,
  printJson,
  printLines,
  printNote,
  roughly,
  shortId,
  type TableRow,
  tableLines,
} from '../common/output.ts';
import { hubCommand, withHub } from './command.ts';

const AUTO_HINT = '\nAuto mode would run this confined, without asking: choose it in the panel, or use --confirm auto.';

function rowOf(approval: Approval): TableRow {
  const { id, family, sessionId, state, receivedAt, deadlineAt } = approval;
  const times = [roughly(Date.now() - receivedAt), roughly(deadlineAt - Date.now())];
  return {
    cells: [{ text: shortId(id), colour: 'yellow' }, [...family, sessionId].join(' > '), state, ...times],
    detail: (approvalText(approval) + (offersAuto(approval) ? AUTO_HINT : '')).replace(/^/gm, '  '),
  };
}

export function main(args: string[]): Promise<number> {
  const command = hubCommand('approvals', 'Lists the tool calls that wait for a decision, with all their arguments.', [
    'simplex-hub approvals',
    "simplex-hub approvals build --json | jq -r '.[].id' | xargs -r simplex-hub deny",
  ])
    .argument('[session]', 'only those of this session and its subagents')
    .option('--json', 'print an array of whole approvals');

  return withHub(command, args, async ({ client }) => {
    const [id] = command.args;
    // A misspelt session must not pass for one with nothing waiting.
    if (id !== undefined) await client.session.get.query({ id });
    const all = await client.approval.list.query({ settled: true });
    const open = all.filter(({ family, sessionId }) => id === undefined || sessionId === id || family.includes(id));
    const top = headings('APPROVAL', 'SESSION', 'STATE', 'WAITING', 'EXPIRES IN');
    if (command.opts().json) await printJson(open);
    else if (open.length > 0) await printLines(tableLines([top, ...open.map(rowOf)]));
    else printNote('Nothing is waiting for approval.');
    return 0;
  });
}
