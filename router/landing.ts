import { z } from 'zod';
import { requestDeliverySchema } from '../protocol/request-schemas.ts';
import { ownSessionProcedure, paced } from './trpc.ts';

const words = (most: number) =>
  z
    .string()
    .trim()
    .min(1)
    .max(most)
    .refine((text) => !text.includes('\0'), 'must not hold a NUL character');

const checkpointId = z.string().min(1).max(64);

export const checkCommandSchema = words(16_384);
export const landingSchema = z
  .object({
    message: words(65_536),
    check: z.union([checkCommandSchema, z.literal(false)]),
    commits: z.boolean(),
    checkpoint: checkpointId,
  })
  .partial();

const lineComment = z.object({
  path: z.string().min(1).max(4096),
  line: z.int().min(1),
  side: z.enum(['old', 'new']).default('new'),
  text: words(16_384),
});
const review = z
  .object({ text: z.string().max(65_536), delivery: requestDeliverySchema, from: checkpointId, to: checkpointId })
  .partial()
  .extend({ comments: z.array(lineComment).min(1).max(200) });

const pullRequest = z.object({ title: words(256), body: z.string().max(65_536), draft: z.boolean() }).partial();
const push = z.object({ remote: words(256), pullRequest: z.union([z.boolean(), pullRequest]) }).partial();

/** The procedures of `changes` that bring a task's work back. */
export const landingProcedures = {
  overlaps: ownSessionProcedure.query(({ ctx }) => ctx.hub.landing.overlaps.of(ctx.session)),
  onOverlaps: ownSessionProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.landing.overlaps.watch(call.ctx.session, signal)),
  ),
  landing: ownSessionProcedure.query(({ ctx }) => ctx.hub.landing.landings.view(ctx.session)),
  onLanding: ownSessionProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.landing.landings.watch(call.ctx.session, signal)),
  ),
  land: ownSessionProcedure
    .input(landingSchema)
    .mutation(({ ctx, input }) => ctx.hub.landing.landings.land(ctx.session, input)),
  cancelLanding: ownSessionProcedure.mutation(({ ctx }) => ctx.hub.landing.landings.cancel(ctx.session)),
  update: ownSessionProcedure.mutation(({ ctx }) => ctx.hub.landing.landings.update(ctx.session)),
  comment: ownSessionProcedure
    .input(review)
    .mutation(({ ctx, input }) => ctx.hub.landing.comments.send(ctx.session, input)),
  push: ownSessionProcedure.input(push).mutation(({ ctx, input }) => ctx.hub.landing.pusher.push(ctx.session, input)),
};
