import { tracked } from '@trpc/server';
import { z } from 'zod';
import { inputContentSchema, runOptionsSchema, textPart } from '../protocol/content.ts';
import { idSchema } from '../protocol/ids.ts';
import { requestDeliverySchema } from '../protocol/request-schemas.ts';
import { requestView } from '../src/hub/sessions/request-record.ts';
import { lastEventIdSchema, ownSessionProcedure, paced, sessionProcedure } from './trpc.ts';

const ofRequest = z.object({ requestId: idSchema });
const submission = z.object({ options: runOptionsSchema, requestId: idSchema }).partial();
const words = z
  .object({ text: z.string().min(1), content: inputContentSchema, delivery: requestDeliverySchema })
  .partial();
const message = submission
  .extend(words.shape)
  .refine(({ text, content }) => text !== undefined || content !== undefined, 'give text or content');

const submitting = (operation: 'continue' | 'compact') =>
  ownSessionProcedure.input(submission).mutation(({ ctx, input: { options, requestId } }) => ({
    requestId: ctx.hub.queue.submit(ctx.session, { operation, options, requestId }),
  }));

/** The procedures of `session` that make, change and follow requests. */
export const sessionRequestProcedures = {
  send: ownSessionProcedure.input(message).mutation(({ ctx, input }) => {
    const { text, content: parts = [], options, delivery, requestId } = input;
    const content = text === undefined ? parts : [textPart(text), ...parts];
    return {
      requestId: ctx.hub.queue.submit(ctx.session, { operation: 'message', content, options, delivery, requestId }),
    };
  }),
  continue: submitting('continue'),
  compact: submitting('compact'),
  editQueued: ownSessionProcedure
    .input(ofRequest.extend(words.shape))
    .mutation(({ ctx, input }) => requestView(ctx.hub.queue.edit(ctx.session, input.requestId, input))),
  withdraw: ownSessionProcedure
    .input(ofRequest)
    .mutation(async ({ ctx, input }) => requestView(await ctx.hub.queue.withdraw(ctx.session, input.requestId))),
  cancel: ownSessionProcedure
    .input(z.object({ runId: z.string().min(1).max(128).optional() }))
    .mutation(({ ctx, input }) => ({ runId: ctx.hub.dispatcher.cancel(ctx.session, input.runId) })),

  request: sessionProcedure.input(ofRequest).query(({ ctx: { hub, session }, input }) => {
    const request = hub.requests.get(session, input.requestId);
    return { ...requestView(request), content: hub.requests.inputOf(session, request).content ?? null };
  }),
  onRequest: sessionProcedure.input(ofRequest.extend({ lastEventId: lastEventIdSchema })).subscription((call) =>
    paced(call, async function* (signal) {
      const { hub, session } = call.ctx;
      const from = { after: Number(call.input.lastEventId ?? 0), signal };
      for await (const { cursor, update } of hub.outcomes.follow(session, call.input.requestId, from)) {
        yield tracked(String(cursor), update);
      }
    }),
  ),
};
