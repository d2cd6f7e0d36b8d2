import { TRPCError } from '@trpc/server';
import { z } from 'zod';
import { NOTICE_EVENTS, WEBHOOK_FORMATS } from '../protocol/notifications.ts';
import { labelSchema } from '../protocol/tokens.ts';
import { ancestorsOf } from '../src/hub/sessions/family.ts';
import { paced, procedure, router, sessionProcedure } from './trpc.ts';

const byId = procedure.input(z.object({ id: z.string().max(128) }));
const address = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }).max(2048);
const events = z.array(z.enum(NOTICE_EVENTS)).max(16);
const choices = {
  name: labelSchema.optional(),
  events: events.default([...NOTICE_EVENTS]),
  details: z.boolean().default(false),
};
const key = z.string().regex(/^[\w-]{1,128}$/, 'must be base64url without padding');

export const pushRouter = router({
  /** What a browser subscribes with. */
  key: procedure.query(({ ctx }) => ({ publicKey: ctx.hub.notify.pushKey() })),
  subscribe: procedure
    .input(z.object({ endpoint: address, keys: z.object({ p256dh: key, auth: key }), ...choices }))
    .mutation(({ ctx: { hub, holder }, input }) => {
      const message = hub.notify.devices.whyForbidden(holder, input.endpoint);
      if (message) throw new TRPCError({ code: 'FORBIDDEN', message });
      return hub.notify.devices.subscribe(holder, input);
    }),
  unsubscribe: byId.mutation(({ ctx, input: { id } }) => {
    ctx.hub.notify.devices.unsubscribe(ctx.holder, id);
    return { removed: id };
  }),
  list: procedure.query(({ ctx }) => ctx.hub.notify.devices.list(ctx.holder)),
  onChange: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { channels, devices } = call.ctx.hub.notify;
      for await (const _ of channels.changed.watch(signal)) yield devices.list(call.ctx.holder);
    }),
  ),
  test: byId.mutation(({ ctx, input }) => ctx.hub.notify.devices.test(ctx.holder, input.id)),
});

export const webhookRouter = router({
  create: procedure
    .input(z.strictObject({ url: address, format: z.enum(WEBHOOK_FORMATS).default('json'), ...choices }))
    .mutation(({ ctx, input }) => ctx.hub.notify.webhooks.create(input)),
  list: procedure.query(({ ctx }) => ctx.hub.notify.webhooks.list()),
  onChange: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { channels, webhooks } = call.ctx.hub.notify;
      for await (const _ of channels.changed.watch(signal)) yield webhooks.list();
    }),
  ),
  update: byId
    .input(z.object({ url: address, name: labelSchema, events, details: z.boolean() }).partial())
    .mutation(({ ctx, input }) => ctx.hub.notify.webhooks.update(input.id, input)),
  delete: byId.mutation(({ ctx, input: { id } }) => {
    ctx.hub.notify.webhooks.delete(id);
    return { removed: id };
  }),
  test: byId.mutation(({ ctx, input }) => ctx.hub.notify.webhooks.test(input.id)),
});

/** Looking at a subagent is looking at its task. */
const taskProcedure = sessionProcedure.use(({ ctx: { hub, session }, next }) =>
  next({ ctx: { task: ancestorsOf(hub.sessions, session)[0] ?? session } }),
);

export const presenceRouter = router({
  look: taskProcedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { hub, holder, task } = call.ctx;
      const end = hub.notify.presence.look(task.id, holder);
      try {
        yield { looking: task.id };
        await task.changed.until(() => false, { signal });
      } finally {
        end();
      }
    }),
  ),
  unattended: taskProcedure
    .input(z.object({ idleMs: z.int().min(0) }))
    .mutation(({ ctx, input }) => ctx.hub.notify.notifier.unattended(ctx.task, input.idleMs)),
});
