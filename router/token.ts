import { z } from 'zod';
import { newTokenSchema, type PhoneAddress } from '../protocol/tokens.ts';
import { phoneAddress } from '../src/hub/access/phone-address.ts';
import type { Services } from '../src/hub/wiring/services.ts';
import { paced, procedure, router } from './trpc.ts';

const seenAt = z
  .url({ protocol: /^https?$/ })
  .max(2048)
  .optional();

function addressOf({ settings, addresses }: Services, seen: string | undefined): PhoneAddress {
  return phoneAddress({ publicUrl: settings.publicUrl, seenAt: seen, listening: addresses.main });
}

export const tokenRouter = router({
  create: procedure.input(newTokenSchema).mutation(({ ctx, input }) => ctx.hub.access.createToken(input)),
  list: procedure.query(({ ctx }) => ctx.hub.tokens.list()),
  onChange: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { tokens } = call.ctx.hub;
      for await (const _ of tokens.changed.watch(signal)) yield tokens.list();
    }),
  ),
  revoke: procedure
    .input(z.object({ id: z.string().max(128) }))
    .mutation(({ ctx, input }) => ctx.hub.tokens.revoke(input.id)),

  phoneAddress: procedure
    .input(z.object({ seenAt }).prefault({}))
    .query(({ ctx, input }) => addressOf(ctx.hub, input.seenAt)),
  pair: procedure
    .input(newTokenSchema.extend({ seenAt }))
    .mutation(({ ctx: { hub, holder }, input: { seenAt: seen, ...wanted } }) =>
      hub.access.issuePairing(holder, wanted, addressOf(hub, seen)),
    ),
});
