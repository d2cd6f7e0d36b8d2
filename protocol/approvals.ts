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
  | { by: 'shutdown' }
  /** The decision could not be stored, and nothing runs unrecorded. */
  | { by: 'storage' };

export const newRuleSchema = z.object({
  effect: z.enum(['allow', 'deny']),
  tool: z.string().min(1).max(128),
  /** Whole words that a command must start with. */
  commandPrefix: z.string().max(4096).optional(),
  /** Absent for a rule that covers every session. */
  sessionId: idSchema.optional(),
});
export type NewRule = z.infer<typeof newRuleSchema>;

export type Rule = NewRule & { id: string; createdAt: number; uses: number; lastUsedAt: number | null };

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
  /** Allow rules that together would cover this call; empty when none can be offered safely. */
  suggestedRules: Pick<NewRule, 'tool' | 'commandPrefix'>[];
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
  | { type: 'mode'; sessionId: string; mode: ConfirmMode; previous: ConfirmMode };
