import { z } from 'zod';
import { auditFilterSchema, decisionSchema, newRuleSchema } from '../protocol/approvals.ts';
import { accessSchema } from '../protocol/confinement.ts';
import { userAnswersSchema } from '../protocol/questions.ts';
import { paced, procedure, router, sessionProcedure } from './trpc.ts';

/** Use counts move with every call that a rule decides. */
const RULES_INTERVAL_MS = 100;

const position = z.int().min(0).optional();

export const approvalRouter = router({
  list: procedure.input(z.object({ settled: z.boolean().optional() }).optional()).query(async ({ ctx, input }) => {
    const { inherited } = ctx.hub.approvals;
    if (input?.settled) await Promise.all(inherited.ids.map((id) => inherited.settled(id)));
    return ctx.hub.approvals.list();
  }),
  onChange: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { approvals } = call.ctx.hub;
      for await (const _ of approvals.changed.watch(signal)) yield approvals.list();
    }),
  ),
  decide: procedure
    .input(
      z.object({
        id: z.string().max(128),
        decision: decisionSchema,
        reason: z.string().max(4096).optional(),
        access: accessSchema.optional(),
        answers: userAnswersSchema.optional(),
      }),
    )
    .mutation(async ({ ctx, input: { id, decision, reason, access, answers } }) => {
      await ctx.hub.approvals.inherited.settled(id);
      ctx.hub.approvals.decide(id, decision, reason, access, answers);
      return { id, decision };
    }),

  trustedServers: sessionProcedure.query(({ ctx }) => ctx.hub.approvals.trustedServersOf(ctx.session)),

  rules: procedure.query(({ ctx }) => ctx.hub.rules.list()),
  onRules: procedure.subscription((call) =>
    paced(call, async function* (signal) {
      const { rules } = call.ctx.hub;
      for await (const _ of rules.changed.watch(signal)) {
        yield rules.list();
        await Bun.sleep(RULES_INTERVAL_MS);
      }
    }),
  ),
  addRule: procedure
    .input(newRuleSchema.extend({ temporary: z.boolean().optional() }))
    .mutation(({ ctx, input: { temporary, ...rule } }) => ctx.hub.rules.add(rule, { temporary })),
  removeRule: procedure
    .input(z.object({ id: z.string().max(128) }))
    .mutation(({ ctx, input }) => ctx.hub.rules.remove(input.id)),

  audit: procedure
    .input(auditFilterSchema.extend({ before: position, limit: z.int().min(1).max(1000).default(100) }).prefault({}))
    .query(({ ctx, input: { before, limit, ...filter } }) => ctx.hub.auditTrail.page(filter, before, limit)),
  onAudit: procedure.input(auditFilterSchema.extend({ after: position }).prefault({})).subscription((call) => {
    const { after, ...filter } = call.input;
    return paced(call, (signal) => call.ctx.hub.auditTrail.follow(filter, after, signal));
  }),
  exportAudit: procedure
    .input(auditFilterSchema.extend({ from: position }).prefault({}))
    .query(({ ctx, input: { from = 0, ...filter } }) => ctx.hub.auditTrail.export(filter, from)),
});
