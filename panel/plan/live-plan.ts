import { type Accessor, createSignal, onCleanup } from 'solid-js';
import type { PlanState } from '../../protocol/session.ts';
import type { HubClient } from '../../router/client/core.ts';

/** A session's plan as it changes, or `undefined` while it has none to show. */
export function createLivePlan(client: HubClient, id: string): Accessor<PlanState | undefined> {
  const [state, setState] = createSignal<PlanState>();
  const subscription = client.plan.onChange.subscribe(
    { id },
    { onData: (next) => setState(next.plan?.markdown === '' ? undefined : next) },
  );
  onCleanup(() => subscription.unsubscribe());
  return state;
}
