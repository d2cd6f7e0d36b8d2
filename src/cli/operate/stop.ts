import { counted, printNote } from '../common/output.ts';
import { forEachSession, hubCommand, withHub } from './command.ts';
import { heldAdvice, queuedIn } from './queue.ts';

export function main(args: string[]): Promise<number> {
  const description = "Stops a session's worker, with its run. The conversation and any waiting messages are kept.";
  const command = hubCommand('stop', description, ['simplex-hub stop build', 'simplex-hub stop --force build review'])
    .argument('<session...>')
    .option('-f, --force', 'kill the worker and its process group at once');

  return withHub(command, args, ({ client }) =>
    forEachSession(command.args, async (id) => {
      const { force } = command.opts<{ force?: boolean }>();
      const { how } = await (force ? client.session.kill : client.session.stop).mutate({ id });
      const session = (await client.session.list.query()).find((each) => each.id === id);
      if (session?.startedElsewhere && session.connected) {
        throw new Error(`the worker of session "${id}" is still running; end it where it was started`);
      }
      if (how === 'stop-failed') {
        throw new Error(`the worker of session "${id}" has not ended${force ? '' : '; try again with --force'}`);
      }
      const waiting = session ? queuedIn(session).length : 0;
      if (waiting > 0)
        printNote(`simplex-hub: the queue is held, with ${counted(waiting, 'message')}. ${heldAdvice(id)}`);
      return how === 'already-exited' || how === 'not-started' ? `${id} had no worker running` : `stopped ${id}`;
    }),
  );
}
