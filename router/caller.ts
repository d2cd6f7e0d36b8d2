import type { Holder } from '../src/hub/access/holder.ts';
import type { Services } from '../src/hub/wiring/services.ts';
import { appRouter } from './app.ts';
import type { Context } from './trpc.ts';

/** For a transport that has its own backpressure. */
export function contextOf(hub: Services, holder: Holder | undefined): Context {
  return { hub, holder, drained: async () => {}, open: { subscriptions: 0 } };
}

/** Calls the router from inside the hub's process, with a holder's rights. */
export function createCaller(hub: Services, holder: Holder | undefined) {
  return appRouter.createCaller(contextOf(hub, holder));
}

export type Caller = ReturnType<typeof createCaller>;
