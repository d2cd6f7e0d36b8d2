import { errorMessage } from '../../protocol/text.ts';
import { errorCode } from '../../router/client/core.ts';

/** Why an action failed. A call that the hub never answered may still have happened, and says so. */
export function describeFailure(error: unknown): string {
  const unanswered = error instanceof Error && error.name === 'TRPCClientError' && !errorCode(error);
  return unanswered
    ? 'the connection dropped before the hub answered. Check whether it happened before trying again.'
    : errorMessage(error);
}
