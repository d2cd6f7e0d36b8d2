/** In place, a call may overwrite or add to what someone else has just saved, and their edit would then pass for its own. */
import { toolNamed } from '../../../protocol/tools.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { ancestorsOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Checkouts } from './checkouts.ts';
import { namePaths, shownPath } from './git/raw-paths.ts';
import { endsWithin } from './patience.ts';
import type { Task } from './task.ts';

const MAX_LOOK_MS = 5000;
const HARMLESS_KINDS = ['read', 'process', 'remote', 'network'];

async function saveOthersEdits(task: Task): Promise<void> {
  const before = task.history.latest();
  if (!before || !(await task.hasForeignEdits(before))) return;
  const { id, foreign } = await task.checkpoint('review');
  if (id === before.id || foreign === 'any' || foreign.length === 0) return;
  const names = namePaths(foreign.map(shownPath));
  task.say('checkpoint', `Checkpoint ${id} has what changed outside the agent's calls: ${names}`, { tone: 'info' });
}

/** Resolves when the call may go, in `limitMs` at the latest, and never rejects. `null` if it may go at once. */
export function lookBeforeCall(
  { sessions, checkouts }: { sessions: Sessions; checkouts: Checkouts },
  { session, call, limitMs }: { session: SessionState; call: Call; limitMs: number },
): Promise<void> | null {
  const [root = session] = ancestorsOf(sessions, session);
  const task = root.record.checkout ? null : checkouts.taskOf(root);
  if (!task || HARMLESS_KINDS.includes(toolNamed(call.name)?.kind ?? 'other')) return null;
  return endsWithin(Math.min(limitMs, MAX_LOOK_MS), checkouts.withTask(root, saveOthersEdits)).then((hasLooked) => {
    if (!hasLooked) task.authorship.hasMissedLook = true;
  });
}
