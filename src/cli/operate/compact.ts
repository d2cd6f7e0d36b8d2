import { unlessAborted } from '../../../router/client/abort.ts';
import { CANCEL_WAIT_MS } from '../../../router/client/follow.ts';
import { hubCommand, withResult } from './command.ts';
import { afterSending, type WaitFlags, withWaitFlags } from './sent.ts';

export function main(args: string[]): Promise<number> {
  const description = 'Replaces what the model remembers of a session with a summary. The log keeps everything.';
  const command = hubCommand('compact', description, ['simplex-hub compact build']).argument('<session>');

  return withResult(withWaitFlags(command), args, async ({ client }, ending) => {
    const flags = command.opts<WaitFlags>();
    const [id = ''] = command.args;
    const { signal } = ending;
    ending.startClock(flags.timeout);
    const { latest: cursor } = await unlessAborted(client.session.events.query({ id, limit: 1 }), signal);
    const { requestId } = await unlessAborted(client.session.compact.mutate({ id }), signal, CANCEL_WAIT_MS);
    return afterSending(client, { id, requestId, cursor, signal }, flags);
  });
}
