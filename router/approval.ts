import { z } from 'zod';
import { decisionSchema } from '../protocol/approvals.ts';
import { paced, procedure, router } from './trpc.ts';

export const approvalRouter = router({
  list: procedure.query(({ ctx }) => ctx.hub.approvals.list()),
  onChange: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { approvals } = call.ctx.hub;
      for await (const _ of approvals.changed.watch(signal)) yield approvals.list();
    }),
  ),
  decide: procedure
    .input(z.object({ id: z.string().max(128), decision: decisionSchema, reason: z.string().max(4096).optional() }))
    .mutation(({ ctx, input: { id, decision, reason } }) => {
      ctx.hub.approvals.decide(id, decision, reason);
      return { id, decision };
    }),
});
