import { z } from 'zod';
import { landingProcedures } from './landing.ts';
import { ownSessionProcedure, router } from './trpc.ts';

const checkpointId = z.string().min(1).max(64);
const path = z.string().min(1).max(4096);
const paths = z.array(path).max(200_000);
const restoration = z.object({
  checkpoint: checkpointId,
  conversation: z.boolean().optional(),
  overwrite: paths.optional(),
  keep: paths.optional(),
});
const range = z.object({ from: checkpointId.optional(), to: checkpointId.optional() });

export const changesRouter = router({
  ...landingProcedures,
  list: ownSessionProcedure
    .input(range.extend({ own: z.boolean().optional() }))
    .query(({ ctx, input }) => ctx.hub.review.list(ctx.session, input)),
  diff: ownSessionProcedure
    .input(range.extend({ path }))
    .query(({ ctx, input }) => ctx.hub.review.diff(ctx.session, input.path, input)),
  restore: ownSessionProcedure
    .input(restoration)
    .mutation(({ ctx, input }) => ctx.hub.restorer.restore(ctx.session, input)),
  checkpoints: ownSessionProcedure.query(({ ctx }) => ctx.hub.review.checkpoints(ctx.session)),
});
