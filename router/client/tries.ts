import type { Comparison, StartedTries } from '../../protocol/tries.ts';
import type { HubClient } from './core.ts';
import { type Following, follow } from './follow.ts';

export type TriesInput = Parameters<HubClient['tries']['start']['mutate']>[0];

/** `signal` cancels the runs, and the tries stay. */
export type TryEach = TriesInput &
  Pick<Following, 'onApproval' | 'signal'> & { onStarted?: (started: StartedTries) => void };

/** Starts the tries, and compares them once each one's run has ended. One that fails says so in the comparison. */
export async function tryEach(client: HubClient, request: TryEach): Promise<Comparison> {
  const { onApproval, signal, onStarted, ...input } = request;
  signal?.throwIfAborted();
  const started = await client.tries.start.mutate(input);
  onStarted?.(started);
  const { requestId } = started;
  const endings = await Promise.allSettled(
    started.sessionIds.map((id) => follow(client, { id, requestId, onApproval, signal })),
  );
  const comparison = await client.tries.get.query({ id: started.id });
  for (const [index, ending] of endings.entries()) {
    const shown = comparison.tries.find(({ sessionId }) => sessionId === started.sessionIds[index]);
    // Any other rejection is the caller's own, from `onApproval`.
    if (ending.status === 'rejected' && shown && shown.state !== 'failed') throw ending.reason;
  }
  return comparison;
}
