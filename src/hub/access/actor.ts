/** Who is behind the change that is being made, for the log and the audit trail, however deep in the services. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Actor } from '../../../protocol/scopes.ts';

const calls = new AsyncLocalStorage<{ actor: Actor | undefined }>();

/** The timers and listeners that `work` leaves behind act for nobody once it has ended. */
export async function actingAs<Result>(actor: Actor | undefined, work: () => Promise<Result>): Promise<Result> {
  if (!actor) return work();
  const call: { actor: Actor | undefined } = { actor };
  try {
    return await calls.run(call, work);
  } finally {
    call.actor = undefined;
  }
}

/** To spread into a record: empty for the panel token, and for what the hub does by itself. */
export function attribution(): { actor?: Actor } {
  const actor = calls.getStore()?.actor;
  return actor ? { actor } : {};
}
