import { z } from 'zod';
import { idSchema } from '../protocol/ids.ts';
import { newTerminalSchema } from '../src/hub/terminal/schemas.ts';
import { paced, procedure, router } from './trpc.ts';

const inSession = procedure
  .input(z.object({ sessionId: idSchema }))
  .use(({ ctx, input, next }) => next({ ctx: { session: ctx.hub.sessions.get(input.sessionId) } }));

export const terminalRouter = router({
  create: inSession.input(newTerminalSchema).mutation(async ({ ctx, input: { sessionId: _, ...wanted } }) => {
    await ctx.hub.checkouts.ensure(ctx.session);
    return ctx.hub.terminals.create(ctx.session, wanted);
  }),
  list: inSession.query(({ ctx }) => ctx.hub.terminals.list(ctx.session)),
  onChange: inSession.subscription((call) =>
    paced(call, async function* (signal) {
      const { hub, session } = call.ctx;
      let sent = '';
      for await (const _ of hub.terminals.changed.watch(signal)) {
        const terminals = hub.terminals.list(session);
        const text = JSON.stringify(terminals);
        if (text !== sent) yield terminals;
        sent = text;
      }
    }),
  ),
  availability: inSession.query(({ ctx }) => ctx.hub.terminals.availability(ctx.session)),
  close: procedure.input(z.object({ id: idSchema })).mutation(async ({ ctx, input: { id } }) => {
    await ctx.hub.terminals.close(id);
    return { closed: id };
  }),
});
