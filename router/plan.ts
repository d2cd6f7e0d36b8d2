import { paced, router, sessionProcedure } from './trpc.ts';

/** Only a session's worker writes its plan. */
export const planRouter = router({
  get: sessionProcedure.query(({ ctx }) => ctx.hub.plans.read(ctx.session)),
  onChange: sessionProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.plans.watch(call.ctx.session, signal)),
  ),
});
