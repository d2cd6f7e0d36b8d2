import { z } from 'zod';
import { isChild } from '../src/hub/delegation/children.ts';
import { recoveryView } from '../src/hub/delegation/recovery.ts';
import { healthOf } from '../src/hub/delegation/roster.ts';
import { sessionView } from '../src/hub/sessions/view.ts';
import { HubError } from '../src/system/errors.ts';
import { procedure, router, sessionProcedure } from './trpc.ts';

const childProcedure = sessionProcedure.use(({ ctx: { session }, next }) => {
  if (!isChild(session)) throw new HubError('invalid_arguments', `"${session.id}" is not a subagent`);
  return next({ ctx: { child: session } });
});

/** What only subagents have. They are listed, read, given a policy and stopped as sessions. */
export const subagentRouter = router({
  health: childProcedure.query(({ ctx }) => healthOf(ctx.child, ctx.hub.writer.failure)),
  recovery: childProcedure.query(({ ctx }) => recoveryView(ctx.child)),
  recover: childProcedure
    .input(z.object({ action: z.enum(['retry', 'confirm-terminated']), lifecycleId: z.string().max(128) }))
    .mutation(async ({ ctx, input }) => ({
      ...(await ctx.hub.delegation.recovery.recover(ctx.child, input.action, input.lifecycleId)),
      session: sessionView(ctx.child),
    })),
  /** A mutation, because it deletes the leftover folders whose process has ended since the last look. */
  inspect: procedure.mutation(({ ctx }) => ctx.hub.delegation.inspect()),
});
