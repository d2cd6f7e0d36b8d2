import { Option } from 'commander';
import { type ConfirmMode, confirmModeSchema } from '../../../protocol/content.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import { CANCEL_WAIT_MS } from '../../../router/client/follow.ts';
import { printNote } from '../common/output.ts';
import { commandFor, hubCommand, withResult } from '../operate/command.ts';
import { afterSending, type WaitFlags, withWaitFlags } from '../operate/sent.ts';
import { approvalHandler, findTerminal } from '../request/answers.ts';
import { prepareForConfirm } from '../request/auto-mode.ts';
import { APPROVE_SETUP_FLAG } from '../request/checkout.ts';
import { EXIT } from '../request/ending.ts';
import { resultOfError } from '../request/report.ts';
import { fileLines, unresolvedLines } from './words.ts';

type Flags = WaitFlags & { confirm?: ConfirmMode; approveSetup?: string };

const SAID = {
  current: 'the checkout already has all of its base',
  updated: 'merged the base into the checkout',
  conflict: 'the agent is asked to resolve the conflicts in:',
};

export function main(args: string[]): Promise<number> {
  const description = "Merges the base into a session's checkout, and hands conflicts or a failed check to its agent.";
  const confirm = new Option('--confirm <mode>', "how to answer the run's approvals, as for send");
  const command = hubCommand('update', description, ['simplex-hub update build && simplex-hub land build'])
    .argument('<session>')
    .addOption(confirm.choices(confirmModeSchema.options))
    .option(...APPROVE_SETUP_FLAG);

  return withResult(withWaitFlags(command), args, async ({ client }, ending) => {
    const flags = command.opts<Flags>();
    const [id = ''] = command.args;
    const { signal } = ending;
    ending.startClock(flags.timeout);
    const terminal = findTerminal(flags.confirm, false);
    const session = await unlessAborted(client.session.get.query({ id }), signal);
    const mode = await prepareForConfirm(client, session, flags.confirm, signal);
    if (mode) await client.session.setConfirmMode.mutate({ id, mode });
    const { latest: cursor } = await unlessAborted(client.session.events.query({ id, limit: 1 }), signal);
    const update = await unlessAborted(client.changes.update.mutate({ id }), signal, CANCEL_WAIT_MS);
    const { status, files, requestId } = update;
    printNote([`simplex-hub: ${SAID[status]}`, ...fileLines(files)].join('\n'));
    if (requestId === null) return { ...resultOfError(id, ''), status: 'completed', exitCode: EXIT.completed, update };

    if (status !== 'conflict') printNote('simplex-hub: the agent is asked to fix what failed the check');
    const onApproval = approvalHandler(client, { mode: flags.confirm, terminal, approveSetup: flags.approveSetup });
    const sent = { id, requestId, cursor, signal, onApproval, checkout: session.checkout };
    const result = await afterSending(client, sent, flags);
    if (result?.status !== 'completed') return result && { ...result, update };

    const view = await unlessAborted(client.changes.landing.query({ id }), signal);
    if (view.unresolved.length > 0) {
      const error = unresolvedLines(view, commandFor(command, 'update', id)).join('\n');
      return { ...result, status: 'failed', exitCode: EXIT.failed, error, update };
    }
    printNote(`simplex-hub: next: ${commandFor(command, 'land', id)}`);
    return { ...result, update };
  });
}
