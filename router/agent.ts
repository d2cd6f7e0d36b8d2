import { z } from 'zod';
import { idSchema } from '../protocol/ids.ts';
import { agentStates, splitCommand } from '../src/hub/config/agents.ts';
import { signIn } from '../src/hub/lifecycle/sign-in.ts';
import { procedure, router } from './trpc.ts';

export const agentRouter = router({
  /** The known agents whose programs are on the hub's PATH. */
  list: procedure.query(({ ctx }) =>
    agentStates(process.env, ctx.hub.keys)
      .filter(({ state }) => state !== 'not-installed')
      .map(({ name, command }) => ({ name, command })),
  ),
  /** Every known agent, or the one that `command` starts. */
  states: procedure
    .input(z.object({ command: z.array(z.string().max(8192)).max(256) }).optional())
    .query(({ ctx, input }) => agentStates(process.env, ctx.hub.keys, input?.command)),
  /** Opens an agent's login in a terminal. */
  signIn: procedure
    .input(z.object({ name: z.string().max(128), sessionId: idSchema.optional() }))
    .mutation(({ ctx, input }) => signIn(ctx.hub, input)),
  /** Turns a typed command line into the words of a spec's `acp.command`. */
  splitCommand: procedure
    .input(z.object({ line: z.string().max(8192) }))
    .query(({ input }) => splitCommand(input.line)),
});
