import { createSignal } from 'solid-js';
import type { HubClient } from '../../router/client/core.ts';
import { createSubscription } from '../hub/subscription.ts';

/** The latest screen of each running command, by the id of its call. */
export function createLiveOutputs(client: HubClient, id: string): (callId: string) => string | undefined {
  const [texts, setTexts] = createSignal(new Map<string, string | undefined>());
  createSubscription(client.session.onOutput, { id }, (update) =>
    setTexts((before) => new Map(update.map(({ callId, text }) => [callId, text ?? before.get(callId)]))),
  );
  return (callId) => texts().get(callId);
}
