import { tracked } from '@trpc/server';
import { z } from 'zod';
import { confirmModeSchema, modelOptionsSchema } from '../protocol/content.ts';
import type { Entry } from '../protocol/entries.ts';
import { idSchema } from '../protocol/ids.ts';
import { answerSourceSchema } from '../protocol/paging.ts';
import { sessionSpecSchema, specChangeSchema } from '../protocol/session.ts';
import { MAX_TITLE_LENGTH } from '../protocol/session-name.ts';
import { launcherOf } from '../src/hub/launch/launchers.ts';
import { watchSessions } from '../src/hub/sessions/changes.ts';
import { readSnapshot } from '../src/hub/sessions/snapshot.ts';
import { sessionView, sessionViews } from '../src/hub/sessions/view.ts';
import { sessionRecordProcedures } from './session-records.ts';
import { sessionRequestProcedures } from './session-requests.ts';
import { lastEventIdSchema, ownSessionProcedure, paced, procedure, router, sessionProcedure } from './trpc.ts';

const cursor = z.int().min(0);
const withSpec = z.object({ spec: specChangeSchema.optional() });
const disposal = z.object({ discard: z.boolean(), keepBranch: z.boolean() }).partial();
const titleSchema = z
  .string()
  .trim()
  .min(1)
  .max(MAX_TITLE_LENGTH)
  .regex(/^\P{Cc}*$/u, 'must be one line');
const changes = z
  .object({
    title: titleSchema.nullable(),
    archived: z.boolean(),
    modelOptions: modelOptionsSchema,
    spec: specChangeSchema,
  })
  .partial();

const selection = z
  .object({ launchConfig: idSchema, workerConfig: idSchema })
  .partial()
  .refine((given) => given.launchConfig ?? given.workerConfig, 'give launchConfig, workerConfig or both');

/** For what only the worker knows. */
const awakeSessionProcedure = sessionProcedure.use(({ ctx, next }) =>
  ctx.hub.sleeper.whileAwake(ctx.session, () => next()),
);

export const sessionRouter = router({
  ...sessionRecordProcedures,
  ...sessionRequestProcedures,
  create: procedure
    .input(z.object({ id: idSchema, spec: sessionSpecSchema.optional() }))
    .mutation(async ({ ctx, input }) => sessionView(await ctx.hub.lifecycle.create(input.id, input.spec ?? {}))),
  list: procedure.query(({ ctx }) => sessionViews(ctx.hub.sessions.withStoppedSubagents())),
  onChange: procedure.subscription((call) => paced(call, (signal) => watchSessions(call.ctx.hub.sessions, signal))),
  get: sessionProcedure.query(({ ctx }) => sessionView(ctx.session)),
  update: ownSessionProcedure.input(changes).mutation(async ({ ctx, input: { id: _, ...change } }) => {
    await ctx.hub.updater.update(ctx.session, change);
    return sessionView(ctx.session);
  }),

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
  delete: ownSessionProcedure.input(disposal).mutation(async ({ ctx, input }) => {
    const remains = await ctx.hub.lifecycle.delete(ctx.session, input);
    await ctx.hub.terminals.removed(ctx.session);
    return { removed: ctx.session.id, ...remains };
  }),
  endpoints: ownSessionProcedure.query(({ ctx }) => ctx.hub.lifecycle.handOutEndpoints(ctx.session)),
  applyConfigs: ownSessionProcedure
    .input(selection)
    .mutation(async ({ ctx, input: { launchConfig, workerConfig } }) => {
      await ctx.hub.lifecycle.applyConfigs(ctx.session, { launchConfig, workerConfig });
      return sessionView(ctx.session);
    }),

  setConfirmMode: sessionProcedure.input(z.object({ mode: confirmModeSchema })).mutation(({ ctx, input }) => {
    ctx.hub.queue.chooseMode(ctx.session, input.mode);
    return sessionView(ctx.session);
  }),

  events: sessionProcedure
    .input(z.object({ before: cursor.optional(), after: cursor.optional(), limit: z.int().min(1).optional() }))
    .query(({ ctx, input }) => ctx.hub.log.page(ctx.session.key, input)),
  onEvents: sessionProcedure.input(z.object({ lastEventId: lastEventIdSchema })).subscription((call) =>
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
  onOutput: sessionProcedure.subscription((call) =>
    paced(call, (signal) => call.ctx.hub.callOutputs.watch(call.ctx.session, signal)),
  ),

  options: awakeSessionProcedure
    .input(z.object({ refresh: z.boolean().default(false) }))
    .query(({ ctx, input }) => ctx.hub.queries.workerOptions(ctx.session, input.refresh)),
  history: awakeSessionProcedure.query(({ ctx }) => ctx.hub.queries.history(ctx.session)),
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
    readSnapshot({
      sessionDirectory: session.directory,
      stateFolder: hub.files.savedWorker(session)?.persistence.state ?? 'state',
      read: launcherOf(session).read,
    }),
  ),
});
