import type { z } from 'zod';
import type { JsonObject } from '../../../protocol/json.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Links } from './links.ts';

export type RemoteErrorCode =
  | 'unauthorized'
  | 'invalid_arguments'
  | 'policy_forbidden'
  | 'unsupported_launch'
  | 'unsupported_operation'
  | 'lifecycle_closed'
  | 'disconnected'
  | 'limit_exceeded'
  | 'request_conflict'
  | 'recovery_required'
  | 'delivery_unknown'
  | 'answer_unavailable'
  | 'storage_error'
  | 'result_too_large'
  | 'not_implemented';

/** A refusal in the wire's own codes. A model reads the message. */
export class RemoteError extends Error {
  constructor(
    readonly code: RemoteErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** Who a request on a side socket says it is from. Only the event socket can bear that out. */
export type Claim = { workerId: string; runId: string };

export type RemoteCall = Claim & {
  session: SessionState;
  requestId: string;
  route: string;
  arguments: JsonObject;
  /** Throws unless the caller is still authorised. It has just passed when a route starts; repeat it after an await. */
  authorise(): void;
};

export type RemoteRoute = {
  maxFrameBytes?: number;
  run(call: RemoteCall): JsonObject | Promise<JsonObject>;
};

/** A worker refuses a larger response. */
export const MAX_RESPONSE_BYTES = 256 * 1024;

/** `unproven` can still turn `active`, since a request may overtake the events of its run. */
export type Standing = 'active' | 'unproven' | 'refused';

export function standingOf(links: Links, session: SessionState, claim: Claim): Standing {
  const { identity } = session.live;
  const { process, parent } = session.record;
  const isStopping = process?.state === 'stopping' || parent?.lifecycle === 'stopping';
  const hasEnded = session.deleted || parent?.lifecycle === 'stopped';
  if (hasEnded || isStopping || parent?.lifecycle === 'cleanup-pending') return 'refused';
  if (identity.state !== 'live') return 'unproven';
  if (identity.workerId !== claim.workerId) return 'refused';
  return links.find(session)?.activeRunId === claim.runId ? 'active' : 'unproven';
}

export function readArguments<Value>(schema: z.ZodType<Value>, call: RemoteCall): Value {
  const parsed = schema.safeParse(call.arguments);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new RemoteError('invalid_arguments', `${issue?.path.join('.') || 'arguments'}: ${issue?.message}`);
}
