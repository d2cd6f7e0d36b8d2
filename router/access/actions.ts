import { asObject, asString } from '../../protocol/json.ts';
import type { IncomingCall } from './incoming-call.ts';

/** These write a fuller record of their own, or change nothing that concerns anyone else. */
const UNLISTED = /^(approval\.|token\.(create|revoke)$|session\.setConfirmMode$|push\.|presence\.)/;

/** Puts a named token's change on the audit trail. The input stays out of it, since that may hold a key. */
export function recordAction({ hub, holder: { actor }, path, input }: IncomingCall, result: unknown): void {
  if (!actor || UNLISTED.test(path)) return;
  const { id, sessionId } = { ...asObject(result), ...asObject(input) };
  const isAboutSession = /^(session|changes|task|subagent)\./.test(path);
  const about = asString(sessionId ?? (isAboutSession ? id : undefined)).slice(0, 128);
  const record = { type: 'action', action: path, actor, sessionId: about || undefined } as const;
  const at = Date.now();
  hub.writer.queue({ apply: () => hub.audit.add(record, at) });
}
