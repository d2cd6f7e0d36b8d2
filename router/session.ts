import { join } from 'node:path';
import { tracked } from '@trpc/server';
import { z } from 'zod';
import { confirmModeSchema, inputContentSchema, runOptionsSchema, textPart } from '../protocol/content.ts';
import type { Entry } from '../protocol/entries.ts';
import { idSchema } from '../protocol/ids.ts';
import { answerSourceSchema } from '../protocol/paging.ts';
import { sessionSpecSchema } from '../protocol/session.ts';
import { watchSessions } from '../src/hub/sessions/changes.ts';
import { sessionView } from '../src/hub/sessions/session.ts';
import { readSnapshot } from '../src/hub/sessions/snapshot.ts';
import { sessionRecordProcedures } from './session-records.ts';
import { ownSessionProcedure, paced, procedure, router, sessionProcedure } from './trpc.ts';

const cursor = z.int().min(0);
const withSpec = z.object({ spec: sessionSpecSchema.optional() });
const withOptions = z.object({ options: runOptionsSchema.optional() });
const message = withOptions
  .extend({ text: z.string().min(1).optional(), content: inputContentSchema.optional() })
  .refine(({ text, content }) => text !== undefined || content !== undefined, 'give text or content');

export const sessionRouter = router({
  ...sessionRecordProcedures,
  create: procedure
    .input(withSpec.extend({ id: idSchema }))
    .mutation(({ ctx, input }) => sessionView(ctx.hub.lifecycle.create(input.id, input.spec ?? {}))),
  list: procedure.query(({ ctx }) => ctx.hub.sessions.all().map(sessionView)),
  onChange: procedure.subscription((call) => paced(call, (signal) => watchSessions(call.ctx.hub.sessions, signal))),
  get: sessionProcedure.query(({ ctx }) => sessionView(ctx.session)),

  start: ownSessionProcedure.input(withSpec).mutation(async ({ ctx, input }) => {
    await ctx.hub.lifecycle.start(ctx.session, input.spec);
    return sessionView(ctx.session);
  }),
  restart: ownSessionProcedure.input(withSpec).mutation(async ({ ctx, input }) => {
    const stop = await ctx.hub.lifecycle.restart(ctx.session, input.spec);
    return { ...sessionView(ctx.session), stop };
  }),
  stop: sessionProcedure.mutation(({ ctx }) => ctx.hub.lifecycle.stop(ctx.session)),
  kill: sessionProcedure.mutation(({ ctx }) => ctx.hub.lifecycle.kill(ctx.session)),
  delete: ownSessionProcedure.mutation(async ({ ctx }) => {
    await ctx.hub.lifecycle.delete(ctx.session);
    await ctx.hub.terminals.removed(ctx.session);
    return { removed: ctx.session.id };
  }),
  endpoints: ownSessionProcedure.query(({ ctx }) => ctx.hub.files.endpointsOf(ctx.session)),
  applyConfigs: ownSessionProcedure
    .input(z.object({ launchConfig: idSchema, workerConfig: idSchema }))
    .mutation(async ({ ctx, input: { launchConfig, workerConfig } }) => {
      await ctx.hub.lifecycle.applyConfigs(ctx.session, { launchConfig, workerConfig });
      return sessionView(ctx.session);
    }),

  send: ownSessionProcedure.input(message).mutation(async ({ ctx, input: { text, content = [], options } }) => {
    const parts = text === undefined ? content : [textPart(text), ...content];
    return { requestId: await ctx.hub.inputs.submit(ctx.session, { operation: 'message', content: parts, options }) };
  }),
  continue: ownSessionProcedure.input(withOptions).mutation(async ({ ctx, input: { options } }) => ({
    requestId: await ctx.hub.inputs.submit(ctx.session, { operation: 'continue', options }),
  })),
  compact: ownSessionProcedure.input(withOptions).mutation(async ({ ctx, input: { options } }) => ({
    requestId: await ctx.hub.inputs.submit(ctx.session, { operation: 'compact', options }),
  })),
  cancel: ownSessionProcedure
    .input(z.object({ runId: z.string().min(1).max(128).optional() }))
    .mutation(({ ctx, input }) => ({ runId: ctx.hub.inputs.cancel(ctx.session, input.runId) })),
  setConfirmMode: sessionProcedure.input(z.object({ mode: confirmModeSchema })).mutation(({ ctx, input }) => {
    ctx.hub.modes.choose(ctx.session, input.mode);
    return sessionView(ctx.session);
  }),

  events: sessionProcedure
    .input(z.object({ before: cursor.optional(), after: cursor.optional(), limit: z.int().min(1).optional() }))
    .query(({ ctx, input }) => ctx.hub.log.page(ctx.session.key, input)),
  onEvents: sessionProcedure
    .input(z.object({ lastEventId: z.union([cursor, z.string().regex(/^\d{1,15}$/)]).nullish() }))
    .subscription((call) =>
      paced(call, async function* (signal) {
        const after = Number(call.input.lastEventId ?? 0);
        for await (const batch of call.ctx.hub.log.follow(call.ctx.session.key, after, signal)) {
          yield tracked<{ entries: Entry[] }>(String(batch.lastCursor), batch);
        }
      }),
    ),
  onStream: sessionProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.streams.watch(call.ctx.session, signal)),
  ),

  options: sessionProcedure
    .input(z.object({ refresh: z.boolean().default(false) }))
    .query(({ ctx, input }) => ctx.hub.queries.workerOptions(ctx.session, input.refresh)),
  history: sessionProcedure.query(({ ctx }) => ctx.hub.queries.history(ctx.session)),
  answer: sessionProcedure
    .input(z.object({ source: answerSourceSchema }))
    .query(({ ctx, input }) => ctx.hub.queries.answer(ctx.session, input.source)),
  answerPage: sessionProcedure
    .input(z.object({ source: answerSourceSchema, part: cursor.default(0), offset: cursor.default(0) }))
    .query(({ ctx, input: { source, part, offset } }) =>
      ctx.hub.queries.answerPage(ctx.session, { source, part, offset }),
    ),

  logs: sessionProcedure
    .input(z.object({ limit: z.int().min(1).max(2000).optional() }))
    .query(({ ctx, input }) => ctx.hub.supervisor.outputOf(ctx.session).tail(input.limit)),
  onLogs: sessionProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.supervisor.outputOf(call.ctx.session).watch(signal)),
  ),
  snapshot: sessionProcedure.query(({ ctx: { hub, session } }) =>
    readSnapshot(join(session.directory, hub.files.savedWorker(session)?.persistence.state ?? 'state')),
  ),
});
