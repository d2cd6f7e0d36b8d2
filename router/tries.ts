import { z } from 'zod';
import { confirmModeSchema, modelOptionsSchema } from '../protocol/content.ts';
import { idSchema } from '../protocol/ids.ts';
import { sessionSpecSchema } from '../protocol/session.ts';
import { TRY_COUNT } from '../protocol/tries.ts';
import { checkCommandSchema, landingSchema } from './landing.ts';
import { newTaskSchema, taskOf } from './task.ts';
import { paced, procedure, router } from './trpc.ts';

const COUNT_ADVICE = `give ${TRY_COUNT.least} to ${TRY_COUNT.most} tries`;

const newTry = z
  .strictObject({ spec: sessionSpecSchema, modelOptions: modelOptionsSchema, confirmMode: confirmModeSchema })
  .partial();
const newTries = newTaskSchema.safeExtend({
  tries: z.array(newTry).min(TRY_COUNT.least, COUNT_ADVICE).max(TRY_COUNT.most, COUNT_ADVICE),
});
const triesProcedure = procedure.input(z.object({ id: idSchema }));

export const triesRouter = router({
  start: procedure
    .input(newTries)
    .mutation(({ ctx, input: { tries, ...task } }) => ctx.hub.triesStarter.start({ ...taskOf(task), tries })),
  list: procedure.query(({ ctx }) => ctx.hub.tries.list()),
  get: triesProcedure.query(({ ctx, input }) => ctx.hub.tries.compare(input.id)),
  onChange: triesProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.tries.watch(call.input.id, signal)),
  ),
  check: triesProcedure
    .input(z.object({ check: checkCommandSchema.optional() }))
    .mutation(({ ctx, input }) => ctx.hub.tries.check(input.id, input.check)),
  land: triesProcedure
    .input(landingSchema.extend({ sessionId: idSchema, keepOthers: z.boolean().optional() }))
    .mutation(({ ctx, input: { id, sessionId, ...request } }) => ctx.hub.tries.land(id, sessionId, request)),
  discard: triesProcedure
    .input(z.object({ keep: idSchema.optional() }))
    .mutation(({ ctx, input }) => ctx.hub.tries.discard(input.id, input.keep)),
});
