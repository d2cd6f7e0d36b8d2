import { z } from 'zod';
import { idSchema } from '../protocol/ids.ts';
import { exportFormatSchema, exportPositionSchema, MAX_QUERY_LENGTH } from '../protocol/search.ts';
import { procedure, sessionProcedure } from './trpc.ts';

const whole = z.int().min(0);

/** The procedures of `session` that work on stored logs. */
export const sessionRecordProcedures = {
  search: procedure
    .input(
      z.object({
        query: z.string().max(MAX_QUERY_LENGTH),
        sessionId: idSchema.optional(),
        before: whole.optional(),
        limit: z.int().min(1).max(200).default(50),
      }),
    )
    .query(({ ctx: { hub }, input: { sessionId, ...request }, signal }) => {
      const session = sessionId === undefined ? undefined : hub.sessions.get(sessionId).key;
      return hub.search.find({ ...request, session, signal });
    }),
  export: sessionProcedure
    .input(z.object({ format: exportFormatSchema.default('markdown'), from: exportPositionSchema.optional() }))
    .query(({ ctx, input }) => ctx.hub.exports.page(ctx.session, input.format, input.from)),
  usage: sessionProcedure.query(({ ctx }) => ctx.hub.storage.usage(ctx.session)),
  prune: sessionProcedure
    .input(
      z
        .object({ before: whole.optional(), olderThan: whole.optional() })
        .refine(({ before, olderThan }) => (before ?? olderThan) !== undefined, 'give before or olderThan'),
    )
    .mutation(({ ctx, input }) => ctx.hub.storage.prune(ctx.session, input)),
};
