import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { Disposal, Remains } from '../checkouts/disposal.ts';
import { requireClaim } from '../checkouts/own-pod.ts';
import type { FamilyHooks } from '../delegation/family-hooks.ts';
import { removeRemains } from '../launch/launchers.ts';
import type { Links } from '../link/links.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

type Services = { sessions: Sessions; checkouts: Checkouts; links: Links; family: FamilyHooks };

type Workers = {
  wake(session: SessionState, options: { evenIfHeld: boolean }): Promise<void>;
  endWorker(session: SessionState): Promise<unknown>;
};

/** A branch that is to be kept must have what a dead pod left on the claim. Another pod hands that over as it stops. */
export async function fetchLeftWork(workers: Workers, checkouts: Checkouts, session: SessionState): Promise<void> {
  const task = checkouts.taskOf(session);
  if (session.record.deleting || isAlive(session.record.process) || !task?.onClaim?.isBehind) return;
  await requireClaim(
    task,
    (each) => workers.wake(each, { evenIfHeld: true }),
    `session "${session.id}" was not deleted`,
  );
  await workers.endWorker(session);
}

/** Children first, so that a kill leaves none without the parent whose deletion is on record. */
async function erase(services: Services, session: SessionState): Promise<void> {
  const { sessions, links, family } = services;
  for (const child of family.stoppedChildrenOf(session)) await erase(services, child);
  await sessions.eraseLog(session);
  links.drop(session, 1001, 'the session was deleted');
  sessions.remove(session);
}

/** Needs the session's turn. Its first step is on record, so that a hub killed midway leaves the next one to finish it. */
export async function deleteSession(services: Services, session: SessionState, disposal: Disposal): Promise<Remains> {
  const { sessions, checkouts } = services;
  const branches = await checkouts.dispose(session, disposal);
  sessions.markDeleting(session);
  let deletedFiles: string[];
  try {
    deletedFiles = await checkouts.remove(session);
    await removeRemains(session);
  } catch (cause) {
    const what = session.record.claim ? `the claim or files of "${session.id}"` : session.directory;
    const message = `cannot remove ${what}: ${errorMessage(cause)}; mend that and delete it again`;
    throw new HubError('storage_error', message, { cause });
  }
  await erase(services, session);
  return session.record.checkout ? { branches, deletedFiles } : {};
}
