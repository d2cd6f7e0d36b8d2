import { z } from 'zod';
import { confirmModeSchema, inputContentSchema, textPart } from '../protocol/content.ts';
import { idSchema } from '../protocol/ids.ts';
import { sessionSpecSchema, specChangeSchema } from '../protocol/session.ts';
import { latestMessages } from '../src/hub/tasks/said.ts';
import type { NewTask } from '../src/hub/tasks/starter.ts';
import { keysSchema } from './key-schemas.ts';
import { ownSessionProcedure, paced, procedure, router, sessionProcedure } from './trpc.ts';

const path = z
  .string()
  .max(4096)
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');
const paths = z.array(path).max(200_000);
const folder = z.object({ path: path.min(1) });
const fileQuery = z.object({ query: z.string().max(200) });
const text = z.string().regex(/\S/, 'must hold some words');
export const newTaskSchema = z
  .object({
    text,
    content: inputContentSchema,
    spec: sessionSpecSchema,
    confirmMode: confirmModeSchema,
    keys: keysSchema,
    requestId: idSchema,
  })
  .partial()
  .refine((task) => task.text !== undefined || task.content !== undefined, 'give text or content');
const change = z.object({ spec: specChangeSchema, keys: keysSchema, next: z.enum(['start', 'continue']) }).partial();
const rewrite = z.object({ message: idSchema, text, requestId: idSchema.optional() });
const resend = rewrite.extend({
  conversation: z.boolean().default(true),
  overwrite: paths.optional(),
  keep: paths.optional(),
});

export function taskOf({ text: words, content = [], spec = {}, ...rest }: z.output<typeof newTaskSchema>): NewTask {
  const typed = words === undefined ? [] : [textPart(words)];
  return { ...rest, spec, content: [...typed, ...content] };
}

export const taskRouter = router({
  start: procedure.input(newTaskSchema).mutation(({ ctx, input }) => ctx.hub.tasks.starter.start(taskOf(input))),
  change: ownSessionProcedure
    .input(change)
    .mutation(({ ctx, input }) => ctx.hub.tasks.mender.change(ctx.session, input)),
  resend: ownSessionProcedure
    .input(resend)
    .mutation(({ ctx, input }) => ctx.hub.tasks.rewrites.resend(ctx.session, input)),
  fork: ownSessionProcedure
    .input(rewrite)
    .mutation(({ ctx, input }) => ctx.hub.tasks.rewrites.fork(ctx.session, input)),
  files: sessionProcedure
    .input(fileQuery)
    .query(({ ctx, input }) => ctx.hub.tasks.finder.inSession(ctx.session, input.query)),
  messages: sessionProcedure.query(({ ctx }) => latestMessages(ctx.hub, ctx.session)),
  onActivity: procedure.subscription((call) => paced(call, (signal) => call.ctx.hub.tasks.activities.watch(signal))),
});

export const folderRouter = router({
  inspect: procedure.input(folder).query(({ ctx, input }) => ctx.hub.tasks.folders.inspect(input.path)),
  complete: procedure.input(z.object({ path })).query(({ ctx, input }) => ctx.hub.tasks.folders.complete(input.path)),
  files: procedure.input(folder.extend(fileQuery.shape)).query(({ ctx, input }) => {
    const { finder, folders } = ctx.hub.tasks;
    return finder.inFolder(folders.resolve(input.path), input.query);
  }),
});
