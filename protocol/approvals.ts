import { z } from 'zod';
import { accessSchema, type CallAccess, type CallFacts } from './confinement.ts';
import type { ConfirmMode } from './content.ts';
import { idSchema } from './ids.ts';
import type { OpenQuestion, UserAnswer } from './questions.ts';
import type { Actor } from './scopes.ts';
import { toolNamed } from './tools.ts';
import type { Call } from './worker-data.ts';

export const decisionSchema = z.enum(['approved', 'denied']);
export type Decision = z.infer<typeof decisionSchema>;

/** `pending` lasts from storing a decision until the worker closes its socket. */
export type Delivery = 'pending' | 'delivered' | 'unknown' | 'not-sent';

export type Decider =
  | { by: 'operator'; actor?: Actor }
  /** A list or pipeline may need several allow rules. `description` outlives the rules' removal. */
  | { by: 'rule'; ruleIds: string[]; description: string }
  | { by: 'mode' }
  | { by: 'child-policy' }
  | { by: 'deadline' }
  | { by: 'identity' }
  | { by: 'disconnect' }
  /** Its run was cancelled before anyone decided. */
  | { by: 'cancel' }
  /** Its session or subagent was stopped, force-killed or deleted before anyone decided. */
  | { by: 'stop' }
  | { by: 'shutdown' }
  /** The decision could not be stored, and nothing runs unrecorded. */
  | { by: 'storage' };

/** Strict, because a misspelt `commandPrefix` or `sessionId` would widen the rule. */
export const newRuleSchema = z.strictObject({
  effect: z.enum(['allow', 'deny']),
  tool: z.string().min(1).max(128),
  /** Whole words that a command must start with. */
  commandPrefix: z.string().max(4096).optional(),
  /** A file, or a folder and all in it: absolute, or relative to the workspace. It takes in every tool of its kind. */
  pathPrefix: z.string().max(4096).optional(),
  /** For the tool `network`: `example.com`, `example.com:443`, or `*.example.com` with its subdomains. */
  host: z.string().max(300).optional(),
  /** What an allow rule covers runs confined, unless this says `full`. */
  access: accessSchema.optional(),
  /** The tool is a worker's own, such as a plugin's, and not a misspelt built-in one. It is not stored. */
  customTool: z.boolean().optional(),
  /** Only for sessions that work in this folder. */
  workspace: z.string().max(4096).optional(),
  /** Absent for a rule that covers every session. */
  sessionId: idSchema.optional(),
});
export type NewRule = z.infer<typeof newRuleSchema>;

export type Rule = NewRule & { id: string; createdAt: number; uses: number; lastUsedAt: number | null };

function describeCalls({ effect, tool, commandPrefix, pathPrefix, host }: NewRule): string {
  if (commandPrefix !== undefined) return `${tool} "${commandPrefix}"`;
  if (host !== undefined) return `connections to ${host}`;
  if (pathPrefix === undefined) return `every ${tool} call`;
  const place = `at or under "${pathPrefix}"${pathPrefix.startsWith('/') ? '' : ' in the workspace'}`;
  const isReading = toolNamed(tool)?.kind === 'read';
  if (effect === 'deny') {
    return `${isReading ? 'reading and editing' : 'editing'} ${place} (any file tool, any letter case, links followed)`;
  }
  if (tool === 'delete' || tool === 'move') return `${tool} ${place} (links followed)`;
  return `${isReading ? 'reading' : 'editing'} ${place} (any file tool, links followed)`;
}

function describeSessions({ effect, sessionId, workspace }: NewRule): string {
  const family = effect === 'deny' ? ' and its subagents' : '';
  const sessions = sessionId === undefined ? 'all sessions' : `session ${sessionId}${family}`;
  return workspace === undefined ? sessions : `${sessions} with the workspace ${workspace}`;
}

/** A rule's exact scope, as in `allow run_command "git status" in all sessions`. */
export function describeRule(rule: NewRule): string {
  const access = rule.access === 'full' ? ' with full access' : '';
  return `${rule.effect} ${describeCalls(rule)}${access} in ${describeSessions(rule)}`;
}

/** `added-for-run` is a flag of `simplex-hub run`, which ends with that command. */
export type RuleChange = 'added' | 'added-for-run' | 'revoked' | 'session-deleted';

export type SuggestedRule = Pick<NewRule, 'tool' | 'commandPrefix' | 'host'>;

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
  /** What the worker says of the call: real paths, and what a write would replace. `null` if it says nothing. */
  facts: CallFacts | null;
  /** `null` if the hub does not know it. */
  workspace: string | null;
  /** How the call runs if a person approves it. */
  access: CallAccess;
  receivedAt: number;
  deadlineAt: number;
  /** Allow rules that, with those in place, would cover this call; empty when none can be offered safely. */
  suggestedRules: SuggestedRule[];
  /** Auto mode would have run it confined, unasked. A subagent can have that mode only if its parent's allows it. */
  autoWouldCover: boolean;
  /** In Auto mode: why the call needs a person all the same. */
  whyAsked?: string;
  /** Set when a deny rule may apply, and says which. Only a person should approve such a call. */
  caution?: string;
  /** Set when the agent asks a person something, and nothing would run. Approve it with `answers`, or deny it. */
  questions?: OpenQuestion[];
};

/** A call that was put forward for confirmation. */
export type AskedCall = Pick<
  Approval,
  'id' | 'sessionId' | 'workerId' | 'runId' | 'confirmationId' | 'call' | 'receivedAt'
>;

/** An approval has `access`, which says how the call ran. One that was stored without it ran with full access. */
export type Verdict = {
  decision: Decision;
  reason: string;
  decidedBy: Decider;
  access?: CallAccess;
  answers?: UserAnswer[];
};

/** What the audit trail keeps. It outlives the session. A subagent's record names its ancestors in `family`. */
export type AuditBody = {
  family?: string[];
  actor?: Actor;
} /** A token was made or revoked, or a named token called the procedure `action`. */ & (
  | { type: 'action'; action: string; sessionId?: string; subject?: string }
  | ({ type: 'decision'; delivery: Delivery } & AskedCall & Verdict)
  | { type: 'mode'; sessionId: string; mode: ConfirmMode; previous: ConfirmMode }
  | { type: 'rule'; sessionId?: string; change: RuleChange; rule: Rule }
  /** `check` is the command that passed. */
  | {
      type: 'landing';
      sessionId: string;
      repository: string;
      branch: string;
      previous: string;
      commit: string;
      check: string | null;
    }
);

/** `position` rises with each record. */
export type AuditRecord = { position: number; at: number } & AuditBody;
export type AuditPage = { records: AuditRecord[]; next: number | null };

/** A record must meet every field given. `since` is included and `until` is not. */
export const auditFilterSchema = z
  .object({
    /** Takes in its subagents, also those that are gone. */
    sessionId: idSchema,
    type: z.enum(['decision', 'rule', 'mode', 'landing', 'action']),
    decision: decisionSchema,
    access: accessSchema,
    by: z.enum([
      'operator',
      'rule',
      'mode',
      'child-policy',
      'deadline',
      'identity',
      'disconnect',
      'cancel',
      'stop',
      'shutdown',
      'storage',
    ]),
    delivery: z.enum(['pending', 'delivered', 'unknown', 'not-sent']),
    /** The rule that decided, or that was changed. */
    ruleId: z.string().max(128),
    /** Occurs in a call's name or arguments, a reason, a rule, an action or a token's name. */
    text: z.string().max(1000),
    since: z.int().min(0),
    until: z.int().min(0),
  })
  .partial();
export type AuditFilter = z.infer<typeof auditFilterSchema>;
