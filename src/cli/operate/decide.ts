import type { Approval, Decision } from '../../../protocol/approvals.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { callText, inert } from '../common/entry-text.ts';
import { printJson, printLines, printNote, shortId } from '../common/output.ts';
import { hubCommand, MIN_PREFIX_LENGTH, withHub } from './command.ts';

export function matchApproval(open: Approval[], given: string): Approval | undefined {
  if (given.length < MIN_PREFIX_LENGTH) throw new Error(`give at least ${MIN_PREFIX_LENGTH} characters of the id`);
  const [found, other] = open.filter(({ id }) => id.startsWith(given));
  if (other) throw new Error('several approvals start with that; give more of the id');
  return found;
}

function decide(name: string, decision: Decision, args: string[]): Promise<number> {
  const command = hubCommand(name, `Marks waiting tool calls as ${decision}. "simplex-hub approvals" lists them.`, [
    `simplex-hub ${name} 3f2a9c1e`,
    `simplex-hub ${name} 3f2a 77b0 --reason "checked with the team"`,
  ])
    .argument('<approval...>', 'ids, or the first characters of each')
    .option('--reason <text>', 'recorded with the decision and sent to the worker')
    .option('--json', 'print an array of the decisions made');

  return withHub(command, args, async ({ client }) => {
    const { reason, json } = command.opts<{ reason?: string; json?: boolean }>();
    const open = await client.approval.list.query({ settled: true });
    const made: { id: string; decision: Decision; sessionId?: string; call?: Approval['call'] }[] = [];
    for (const given of command.args) {
      try {
        const approval = matchApproval(open, given);
        // Of an id that is not open, the hub knows whether it was decided before.
        const id = approval?.id ?? given;
        await client.approval.decide.mutate({ id, decision, reason });
        made.push({ id, decision, sessionId: approval?.sessionId, call: approval?.call });
      } catch (error) {
        printNote(inert(`simplex-hub: ${JSON.stringify(given)}: ${errorMessage(error)}`));
      }
    }
    if (json) await printJson(made);
    else await printLines(made.map(({ id, call }) => `${decision} ${shortId(id)} ${call ? callText(call) : ''}`));
    return made.length === command.args.length ? 0 : 1;
  });
}

export const approve = { main: (args: string[]): Promise<number> => decide('approve', 'approved', args) };
export const deny = { main: (args: string[]): Promise<number> => decide('deny', 'denied', args) };
