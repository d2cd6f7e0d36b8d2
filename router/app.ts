import { agentRouter } from './agent.ts';
import { approvalRouter } from './approval.ts';
import { changesRouter } from './changes.ts';
import { configRouter } from './config.ts';
import { hubRouter } from './hub.ts';
import { presenceRouter, pushRouter, webhookRouter } from './notify.ts';
import { planRouter } from './plan.ts';
import { sessionRouter } from './session.ts';
import { subagentRouter } from './subagent.ts';
import { folderRouter, taskRouter } from './task.ts';
import { terminalRouter } from './terminal.ts';
import { tokenRouter } from './token.ts';
import { triesRouter } from './tries.ts';
import { router } from './trpc.ts';

/** The only operator API: the panel, the CLI, the REST adapter and scripts all go through it. */
export const appRouter = router({
  hub: hubRouter,
  session: sessionRouter,
  task: taskRouter,
  tries: triesRouter,
  folder: folderRouter,
  changes: changesRouter,
  approval: approvalRouter,
  config: configRouter,
  agent: agentRouter,
  terminal: terminalRouter,
  plan: planRouter,
  subagent: subagentRouter,
  token: tokenRouter,
  push: pushRouter,
  webhook: webhookRouter,
  presence: presenceRouter,
});

export type AppRouter = typeof appRouter;
