import type { Services } from '../src/hub/wiring/services.ts';
import { appRouter } from './app.ts';
import type { Context } from './trpc.ts';

/** For a caller whose token is already checked, and whose transport has its own backpressure. */
export function trustedContext(hub: Services): Context {
  return { hub, authorised: true, drained: async () => {}, open: { subscriptions: 0 } };
}

/** Calls the router from inside the hub's process. Aborting the signal ends the caller's subscriptions. */
export function createCaller(hub: Services, signal?: AbortSignal) {
  return appRouter.createCaller(trustedContext(hub), { signal });
}

export type Caller = ReturnType<typeof createCaller>;
