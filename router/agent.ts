import { z } from 'zod';
import { agentsOn, splitCommand } from '../src/hub/config/agents.ts';
import { procedure, router } from './trpc.ts';

export const agentRouter = router({
  /** The known agents whose programs are on the hub's PATH. */
  list: procedure.query(() => agentsOn(process.env.PATH ?? '')),
  /** Turns a typed command line into the words of a spec's `acp.command`. */
  splitCommand: procedure
    .input(z.object({ line: z.string().max(8192) }))
    .query(({ input }) => splitCommand(input.line)),
});
