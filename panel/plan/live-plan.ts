import { type Accessor, createSignal } from 'solid-js';
import type { PlanState } from '../../protocol/session.ts';
import type { HubClient } from '../../router/client/core.ts';
import { createSubscription } from '../hub/subscription.ts';

/** A session's plan as it changes, or `undefined` while it has none to show. */
export function createLivePlan(client: HubClient, id: string): Accessor<PlanState | undefined> {
  const [state, setState] = createSignal<PlanState>();
  createSubscription(client.plan.onChange, { id }, (next) => setState(next.plan?.markdown === '' ? undefined : next));
  return state;
}
