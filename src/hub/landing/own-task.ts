import { HubError } from '../../system/errors.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { Task } from '../checkouts/task.ts';
import type { SessionState } from '../sessions/session.ts';

export function taskWithCheckout(checkouts: Checkouts, session: SessionState): Task {
  const task = session.record.checkout && checkouts.taskOf(session);
  if (task) return task;
  const why = 'so its changes are already in its workspace; commit them there';
  throw new HubError('conflict', `session "${session.id}" has no checkout of its own, ${why}`);
}
