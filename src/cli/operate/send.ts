import { type Command, Option } from 'commander';
import { type ConfirmMode, confirmModeSchema } from '../../../protocol/content.ts';
import { grants } from '../../../protocol/scopes.ts';
import { unlessAborted } from '../../../router/client/abort.ts';
import { submit } from '../../../router/client/prompt.ts';
import { approvalHandler, findTerminal } from '../request/answers.ts';
import { prepareForConfirm } from '../request/auto-mode.ts';
import { withCheckoutFlags } from '../request/checkout.ts';
import { usageError } from '../request/ending.ts';
import { type InputFlags, readPrompt, withInputFlags } from '../request/input.ts';
import { withRuleFlags } from '../request/rule-flags.ts';
import { withSpecFlags } from '../request/spec-flags.ts';
import { hubCommand, withResult } from './command.ts';
import { prepareTarget, readSendSpec, requireTarget, type SendSessionFlags } from './send-session.ts';
import { afterSending, type WaitFlags, withWaitFlags } from './sent.ts';

type Flags = SendSessionFlags & InputFlags & WaitFlags & { confirm?: ConfirmMode; steer?: boolean };

function sendCommand(): Command {
  const confirm = new Option(
    '--confirm <mode>',
    "how to answer this run's approvals (default: ask on a terminal, else wait for someone to decide)",
  );
  const command = hubCommand('send', 'Sends a prompt to a session, whatever it is doing, and prints the answer.', [
    'simplex-hub send --create build "why does the build fail?"',
    'simplex-hub send --create --checkout typos "fix the typos in docs/"',
    'git diff | simplex-hub send review "review this" --confirm deny --json',
    'simplex-hub send build "now fix it" --allow "npm test" --no-wait',
    'simplex-hub send build --steer "leave the lockfile alone"',
  ])
    .argument('<session>')
    .option('--create', 'create the session unless it exists')
    .option('--steer', 'reach the model inside the run under way, or else go first in the queue');
  withCheckoutFlags(withSpecFlags(command)).addOption(confirm.choices(confirmModeSchema.options));
  withRuleFlags(command).option('--for-workspace', "add the rules for every session in this session's workspace");
  withInputFlags(command);
  return withWaitFlags(command).addHelpText('after', 'Rules, and a changed model or workspace, stay with the session.');
}

export function main(args: string[]): Promise<number> {
  const command = sendCommand();

  return withResult(command, args, async (hub, ending) => {
    const { client } = hub;
    const { signal } = ending;
    const flags = command.opts<Flags>();
    const [id = '', given = ''] = command.args;
    // Mistakes show before a slow producer is waited for, and nothing changes until its input is whole.
    const asked = [
      readSendSpec(hub, flags),
      client.hub.info.query(),
      flags.create || requireTarget(client, id),
    ] as const;
    const [spec, { limits, token }] = await unlessAborted(Promise.all(asked), signal);
    const mayApprove = grants(token.scope, 'approve');
    if (!mayApprove && (flags.confirm || flags.approveSetup)) {
      throw usageError(
        'this token cannot answer approvals; leave out --confirm and --approve-setup, and they wait for a person',
      );
    }
    const { text, usedStdin } = await readPrompt(given, flags, limits.maxMessageBytes, ending);
    const terminal = mayApprove ? findTerminal(flags.confirm, usedStdin) : null;

    const { checkout } = await unlessAborted(prepareTarget(hub, id, spec, flags), signal);
    const mode =
      flags.confirm && (await prepareForConfirm(client, await requireTarget(client, id), flags.confirm, signal));
    const { latest: cursor } = await unlessAborted(client.session.events.query({ id, limit: 1 }), signal);
    const options = mode && { confirmation: { mode } };
    const { requestId } = await submit(client, {
      id,
      text,
      options,
      signal,
      delivery: flags.steer ? 'steer' : 'queue',
    });
    const answering = { mode: flags.confirm, terminal, approveSetup: flags.approveSetup };
    const onApproval = flags.wait ? approvalHandler(client, answering) : undefined;
    return afterSending(client, { id, requestId, cursor, signal, onApproval, checkout }, flags);
  });
}
