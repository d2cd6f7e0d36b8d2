import { z } from 'zod';
import { idSchema } from '../protocol/ids.ts';
import { configKindSchema, launchConfigSchema, templateSourceSchema } from '../protocol/launch-config.ts';
import { sessionSpecSchema } from '../protocol/session.ts';
import { checkJsonc } from '../src/hub/config/jsonc.ts';
import type { TrialSources } from '../src/hub/config/model-trial.ts';
import { MAX_CONFIG_BYTES, valueOrThrow } from '../src/hub/config/problems.ts';
import { describeProviders } from '../src/hub/config/providers.ts';
import { reviewConfig } from '../src/hub/config/review.ts';
import { templateText } from '../src/hub/config/templates.ts';
import type { Services } from '../src/hub/wiring/services.ts';
import { keyNameSchema, keyValueSchema } from './key-schemas.ts';
import { procedure, router } from './trpc.ts';

const ofKind = z.object({ kind: configKindSchema });
const file = ofKind.extend({ id: idSchema });
const text = z.string().max(MAX_CONFIG_BYTES);
const revision = z.string().max(64);
const server = z
  .object(sessionSpecSchema.pick({ provider: true, baseUrl: true, api: true }).shape)
  .extend({ key: keyValueSchema.optional(), sessionId: idSchema.optional() });

/** Few hubs ever try a model, so the APIs are loaded when one does. */
const loadTrial = () => import('../src/hub/config/model-trial.ts');

function sourcesFor(hub: Services, sessionId: string | undefined): TrialSources {
  const { settings, keys, environment, sessions, files } = hub;
  const found = sessionId === undefined ? undefined : sessions.get(sessionId);
  const session = found && { spec: found.record.spec, file: files.savedWorker(found), env: files.launchOf(found).env };
  return { settings, keys, environment, session };
}

export const configRouter = router({
  list: procedure.query(({ ctx: { hub } }) => ({
    launch: hub.library.list('launch'),
    worker: hub.library.list('worker'),
  })),
  get: procedure.input(file).query(({ ctx, input }) => ctx.hub.library.get(input.kind, input.id)),
  save: procedure
    .input(file.extend({ text, revision: revision.nullable() }))
    .mutation(({ ctx, input }) => ctx.hub.library.save(input.kind, input.id, input.text, input.revision)),
  rename: procedure
    .input(file.extend({ newId: idSchema, revision }))
    .mutation(({ ctx, input }) => ctx.hub.library.rename(input.kind, input.id, input.newId, input.revision)),
  delete: procedure.input(file.extend({ revision })).mutation(({ ctx, input }) => {
    ctx.hub.library.delete(input.kind, input.id, input.revision);
    return { removed: input.id };
  }),
  validate: procedure.input(ofKind.extend({ text })).query(({ input }) => {
    const review = reviewConfig(input.kind, input.text);
    return { valid: review.problems.length === 0, ...review };
  }),
  template: procedure
    .input(ofKind.extend({ source: templateSourceSchema.default('default') }))
    .query(({ ctx, input }) => ({ text: templateText(ctx.hub.settings, input.kind, input.source) })),
  preview: procedure.input(z.object({ launch: text })).query(({ ctx, input }) => {
    const launch = valueOrThrow('launch file', checkJsonc(input.launch, launchConfigSchema));
    return { endpoints: ctx.hub.files.endpointsUnder(launch, { id: 'SESSION_ID', token: 'SESSION_TOKEN' }) };
  }),

  providers: procedure.query(({ ctx: { hub } }) => describeProviders(hub.settings, (name) => hub.keys.has(name))),
  // These two are mutations so that a key is never part of an address.
  listModels: procedure
    .input(server)
    .mutation(async ({ ctx, input, signal }) =>
      (await loadTrial()).listModelsOf(sourcesFor(ctx.hub, input.sessionId), input, signal),
    ),
  tryModel: procedure
    .input(server.extend({ model: z.string().trim().max(200).optional() }))
    .mutation(async ({ ctx, input, signal }) => ({
      problem: await (await loadTrial()).tryModelOf(sourcesFor(ctx.hub, input.sessionId), input, signal),
    })),
  setKey: procedure
    .input(
      z.object({
        name: keyNameSchema,
        value: keyValueSchema,
      }),
    )
    .mutation(async ({ ctx, input }) => {
      await ctx.hub.tasks.keyChanges.store({ [input.name]: input.value });
      return { name: input.name, keyPresent: ctx.hub.keys.has(input.name) };
    }),
});
