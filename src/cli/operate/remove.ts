import type { Command } from 'commander';
import type { Session } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { inert } from '../common/entry-text.ts';
import { counted } from '../common/output.ts';
import { commandFor, forEachSession, hubCommand, withHub } from './command.ts';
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

/** The hub's refusal to lose work, with this command line's ways out in place of the API's. */
function explainLoss(error: unknown, command: Command, id: string): unknown {
  const [loss, advice] = errorMessage(error).split('; land that');
  if (advice === undefined) return error;
  const ways = [
    `  look at it:               ${commandFor(command, 'changes', id)}`,
    `  land it:                  ${commandFor(command, 'land', id)}`,
    `  keep what git can hold:   ${commandFor(command, 'rm', id, '--keep-branch', '--discard')}`,
    `  throw it away, for good:  ${commandFor(command, 'rm', id, '--discard')}`,
  ];
  return new Error([`${loss}, so it was not deleted. You can`, ...ways].join('\n'), { cause: error });
}

async function remove(client: HubClient, id: string, command: Command): Promise<string> {
  const { force, discard, keepBranch } = command.opts<{ force?: boolean; discard?: boolean; keepBranch?: boolean }>();
  const { parent } = await client.session.get.query({ id });
  if (parent)
    throw new Error(`"${id}" is a subagent, which is deleted with its parent; to end it: simplex-hub stop ${id}`);
  if (!force) await refuseIfBusy(client, id);
  await client.session.stop.mutate({ id });
  // A message may have come while the worker stopped.
  if (!force) await refuseIfBusy(client, id);
  const { branches = [], deletedFiles = [] } = await client.session.delete
    .mutate({ id, discard, keepBranch })
    .catch((error: unknown) => {
      throw explainLoss(error, command, id);
    });
  const kept =
    branches.length > 0 ? `, and kept the ${branches.length > 1 ? 'branches' : 'branch'} ${branches.join(', ')}` : '';
  const gone =
    deletedFiles.length > 0 ? `; these files were in no checkpoint, and went with it: ${deletedFiles.join(', ')}` : '';
  return inert(`deleted ${id}${kept}${gone}`);
}

export function main(args: string[]): Promise<number> {
  const description = 'Deletes sessions, with their logs and conversations. A workspace outside the hub is left alone.';
  const command = hubCommand('rm', description, ['simplex-hub rm build', 'simplex-hub rm --force build review'])
    .argument('<session...>')
    .option('-f, --force', 'also if it is working, or messages wait')
    .option('--discard', 'also if its checkout has work that has not landed, which is then lost')
    .option('--keep-branch', "leave its checkout's work on a branch in your repository");

  return withHub(command, args, ({ client }) => forEachSession(command.args, (id) => remove(client, id, command)));
}
