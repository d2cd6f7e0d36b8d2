import { z } from 'zod';
import type { ConfirmMode } from './content.ts';
import { idSchema } from './ids.ts';
import type { Call } from './worker-data.ts';

export const decisionSchema = z.enum(['approved', 'denied']);
export type Decision = z.infer<typeof decisionSchema>;

/** `pending` lasts from storing a decision until the worker closes its socket. */
export type Delivery = 'pending' | 'delivered' | 'unknown' | 'not-sent';

export type Decider =
  | { by: 'operator' }
  /** A list or pipeline may need several allow rules. `description` outlives the rules' removal. */
  | { by: 'rule'; ruleIds: string[]; description: string }
  | { by: 'mode' }
  | { by: 'child-policy' }
  | { by: 'deadline' }
  | { by: 'identity' }
  | { by: 'disconnect' }
  /** Its run was cancelled before anyone decided. */
  | { by: 'cancel' }
  | { by: 'shutdown' }
  /** The decision could not be stored, and nothing runs unrecorded. */
  | { by: 'storage' };

/** Strict, because a misspelt `commandPrefix` or `sessionId` would widen the rule. */
export const newRuleSchema = z.strictObject({
  effect: z.enum(['allow', 'deny']),
  tool: z.string().min(1).max(128),
  /** Whole words that a command must start with. */
  commandPrefix: z.string().max(4096).optional(),
  /** Absent for a rule that covers every session. */
  sessionId: idSchema.optional(),
});
export type NewRule = z.infer<typeof newRuleSchema>;

export type Rule = NewRule & { id: string; createdAt: number; uses: number; lastUsedAt: number | null };

/** A rule's exact scope, as in `allow run_command "git status" in all sessions`. */
export function describeRule({ effect, tool, commandPrefix, sessionId }: NewRule): string {
  const what = commandPrefix === undefined ? `every ${tool} call` : `${tool} "${commandPrefix}"`;
  const family = effect === 'deny' ? ' and its subagents' : '';
  return `${effect} ${what} in ${sessionId === undefined ? 'all sessions' : `session ${sessionId}${family}`}`;
}

/** `added-for-run` is a flag of `simplex-hub run`, which ends with that command. */
export type RuleChange = 'added' | 'added-for-run' | 'revoked' | 'session-deleted';

/** An open prompt. It cannot be decided while `awaiting-identity`. */
export type Approval = {
  id: string;
  sessionId: string;
  /** The session's ancestors, outermost first. Empty for an ordinary session. */
  family: string[];
  state: 'awaiting-identity' | 'pending';
  workerId: string;
  runId: string;
  confirmationId: string;
  call: Call;
  receivedAt: number;
  deadlineAt: number;
  /** Allow rules that, with those in place, would cover this call; empty when none can be offered safely. */
  suggestedRules: Pick<NewRule, 'tool' | 'commandPrefix'>[];
  /** Set when a deny rule may apply, and says which. Only a person should approve such a call. */
  caution?: string;
};

/** A call that was put forward for confirmation. */
export type AskedCall = Pick<
  Approval,
  'id' | 'sessionId' | 'workerId' | 'runId' | 'confirmationId' | 'call' | 'receivedAt'
>;

export type Verdict = { decision: Decision; reason: string; decidedBy: Decider };

/** What the audit trail keeps. It outlives the session. */
export type AuditBody =
  | ({ type: 'decision'; delivery: Delivery } & AskedCall & Verdict)
  | { type: 'mode'; sessionId: string; mode: ConfirmMode; previous: ConfirmMode }
  | { type: 'rule'; sessionId?: string; change: RuleChange; rule: Rule };

/** `position` rises with each record. */
export type AuditRecord = { position: number; at: number } & AuditBody;
export type AuditPage = { records: AuditRecord[]; next: number | null };

/** A record must meet every field given. `since` is included and `until` is not. */
export const auditFilterSchema = z
  .object({
    sessionId: idSchema,
    type: z.enum(['decision', 'rule', 'mode']),
    decision: decisionSchema,
    by: z.enum([
      'operator',
      'rule',
      'mode',
      'child-policy',
      'deadline',
      'identity',
      'disconnect',
      'cancel',
      'shutdown',
      'storage',
    ]),
    delivery: z.enum(['pending', 'delivered', 'unknown', 'not-sent']),
    /** The rule that decided, or that was changed. */
    ruleId: z.string().max(128),
    /** Occurs in a call's name or arguments, a reason or a rule. */
    text: z.string().max(1000),
    since: z.int().min(0),
    until: z.int().min(0),
  })
  .partial();
export type AuditFilter = z.infer<typeof auditFilterSchema>;
