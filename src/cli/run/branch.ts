/** What `run --checkout` leaves in the user's repository. */
import type { CheckoutView } from '../../../protocol/changes.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { inert } from '../common/entry-text.ts';
import { counted, printNote } from '../common/output.ts';
import { shellLine } from '../common/shell-words.ts';
import { EXIT } from '../request/ending.ts';
import type { RequestResult } from '../request/report.ts';

/** Takes the last checkpoint, once nothing of the agent's can write any more, and waits for the branch to follow. */
export async function settleCheckout(client: HubClient, id: string): Promise<void> {
  await client.session.stop.mutate({ id });
  // A checkout that was never made holds no work.
  if ((await client.session.get.query({ id })).changes === null) return;
  await client.changes.list.query({ id });
  await client.changes.checkpoints.query({ id });
}

function keptAdvice(id: string, { path, branch }: CheckoutView, dataDir: string): string {
  const where = shellLine(['--data-dir', dataDir]);
  return [
    `The branch ${branch} may lack that, so the checkout is kept in ${path}`,
    'When you have taken what you need, start a hub there and delete the session:',
    `  simplex-hub serve ${where} --listen 127.0.0.1:0`,
    `  simplex-hub rm ${id} --discard --keep-branch ${where}`,
    'Then stop that hub, and remove its data directory.',
  ].join('\n');
}

/** Names the branch. A temporary session is deleted, which takes our refs with it, unless that would lose work. */
export async function leaveBranch(
  client: HubClient,
  id: string,
  result: RequestResult,
  temporaryDir: string | null,
): Promise<RequestResult> {
  const { checkout, changes } = await client.session.get.query({ id });
  if (!checkout) return result;
  const { branch } = checkout;
  const files = changes?.files ?? 0;
  let branches: string[] = [];
  try {
    const disposal = { id, keepBranch: files > 0, discard: changes === null };
    if (temporaryDir) branches = (await client.session.delete.mutate(disposal)).branches ?? [];
  } catch (error) {
    const [why = ''] = errorMessage(error).split('; land that');
    printNote(inert(`simplex-hub: ${why}\n${keptAdvice(id, checkout, temporaryDir ?? '')}`));
    return { ...result, branch, keptCheckout: checkout.path, exitCode: result.exitCode || EXIT.failed };
  }
  if (temporaryDir && files === 0) {
    printNote('simplex-hub: nothing changed, so no branch is left');
    return { ...result, branch: null };
  }
  if (!temporaryDir && checkout.notes.some((note) => /follows? this task/.test(note))) {
    printNote(
      inert(
        `simplex-hub: you have changed or checked out the branch ${branch}; the latest work is only in ${checkout.path}`,
      ),
    );
    return { ...result, branch, keptCheckout: checkout.path };
  }
  const counts = `${counted(files, 'file')} changed, +${changes?.added ?? 0} -${changes?.removed ?? 0}`;
  const [kept = branch, ...others] = branches;
  printNote(inert(`simplex-hub: the work is on the branch ${kept} (${counts})`));
  if (others.length > 0) printNote(inert(`simplex-hub: the agent's other branches and stashes: ${others.join(', ')}`));
  return { ...result, branch: kept };
}
