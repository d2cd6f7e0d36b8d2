import type { Session } from '../../../protocol/session.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { counted } from '../common/output.ts';
import { forEachSession, hubCommand, withHub } from './command.ts';
import { hasRunUnderWay, queuedIn } from './queue.ts';

function isWorking(session: Session, all: Session[]): boolean {
  if (hasRunUnderWay(session) || session.pendingApprovals > 0) return true;
  return all.some((each) => each.parent?.sessionId === session.id && isWorking(each, all));
}

async function refuseIfBusy(client: HubClient, id: string): Promise<void> {
  const all = await client.session.list.query();
  const session = all.find((each) => each.id === id);
  if (!session) return;
  const waiting = queuedIn(session).length;
  const advice = `end that with "simplex-hub cancel ${id} --all", or add --force`;
  if (hasRunUnderWay(session)) throw new Error(`session "${id}" is working; ${advice}`);
  if (waiting > 0) throw new Error(`session "${id}" has ${counted(waiting, 'waiting message')}; ${advice}`);
  if (isWorking(session, all)) throw new Error(`session "${id}" has a subagent or an approval open; add --force`);
}

async function remove(client: HubClient, id: string, { force }: { force?: boolean }): Promise<string> {
  const { parent } = await client.session.get.query({ id });
  if (parent)
    throw new Error(`"${id}" is a subagent, which is deleted with its parent; to end it: simplex-hub stop ${id}`);
  if (!force) await refuseIfBusy(client, id);
  await client.session.stop.mutate({ id });
  // A message may have come while the worker stopped.
  if (!force) await refuseIfBusy(client, id);
  await client.session.delete.mutate({ id });
  return `deleted ${id}`;
}

export function main(args: string[]): Promise<number> {
  const description = 'Deletes sessions, with their logs and conversations. A workspace outside the hub is left alone.';
  const command = hubCommand('rm', description, ['simplex-hub rm build', 'simplex-hub rm --force build review'])
    .argument('<session...>')
    .option('-f, --force', 'also if it is working, or messages wait');

  return withHub(command, args, ({ client }) =>
    forEachSession(command.args, (id) => remove(client, id, command.opts())),
  );
}
