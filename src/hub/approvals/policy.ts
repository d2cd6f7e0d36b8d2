import { type Approval, describeRule, type Verdict } from '../../../protocol/approvals.ts';
import type { CallAccess, CallFacts } from '../../../protocol/confinement.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { asksFullAccess, coverOf } from './allow-rules.ts';
import { objectionTo } from './deny-rules.ts';
import type { ParsedRule } from './parse-rule.ts';
import { editOfMainCheckout } from './paths.ts';
import type { Site } from './site.ts';
import { suggestRules } from './suggest.ts';

/** What goes with a call that is left to a person. */
export type Referral = Pick<Approval, 'suggestedRules' | 'autoWouldCover' | 'caution' | 'whyAsked'>;

export type Policy = { mode: ConfirmMode; isSubagent: boolean; rules: ParsedRule[]; site: Site };

/** Approves a call that was put to the hub only for deny rules to see. It is not recorded. */
export type Pass = { pass: CallAccess };

export const NO_OFFERS: Referral = { suggestedRules: [], autoWouldCover: false };

function byRules(matched: ParsedRule[]): Pick<Verdict, 'reason' | 'decidedBy'> {
  const rules = [...new Set(matched)].map(({ rule }) => rule);
  const description = rules.map(describeRule).join('; ');
  const decidedBy = { by: 'rule', ruleIds: rules.map(({ id }) => id), description } as const;
  return { reason: `the operator's rule: ${description}`, decidedBy };
}

/** What a person's approval, or Approve mode, gives. A command that may connect somewhere stays confined, as does a confined agent. */
export function grantedAccess(call: Call, facts: CallFacts | null): CallAccess {
  return call.name === 'network' || facts?.agent === 'confined' ? 'confined' : 'full';
}

/** A denial, a referral if a deny rule can be neither applied nor ruled out, or `null`. */
export function checkDenyRules(
  call: Call,
  { rules, site }: Pick<Policy, 'rules' | 'site'>,
  access: CallAccess,
): Verdict | Referral | null {
  const objection = objectionTo(call, rules, site, access);
  if (!objection) return null;
  const { rule, doubt } = objection;
  if (doubt === null) return { decision: 'denied', ...byRules([rule]) };
  return { ...NO_OFFERS, caution: `${doubt}: ${describeRule(rule.rule)}` };
}

function autoCovers(call: Call, { facts, sandbox }: Site): boolean {
  return sandbox?.available === true && facts?.confinable === true && call.name !== 'network' && !asksFullAccess(call);
}

function whyNotAuto(call: Call, { facts, sandbox }: Site): string {
  if (sandbox?.available === false) return `There is no Auto mode here: ${sandbox.reason}`;
  if (call.name === 'network') return 'Auto mode asks before a command connects to a new host';
  if (call.name === 'switch_mode') return 'A person decides whether the plan is carried out';
  if (asksFullAccess(call)) return 'The call asks to run outside the sandbox';
  const refused = facts?.paths.find(({ refusal }) => refusal !== null);
  return refused ? `A confined call may not touch ${refused.real}: ${refused.refusal}` : 'The call cannot run confined';
}

/** What the mode, and then the allow rules, would say if no deny rule objected. */
function allowance(call: Call, { mode, isSubagent, rules, site }: Policy): Verdict | null {
  const decidedBy = { by: isSubagent ? 'child-policy' : 'mode' } as const;
  if (mode === 'deny') return { decision: 'denied', reason: 'the session denies every call', decidedBy };
  if (mode === 'approve') {
    return {
      decision: 'approved',
      reason: 'the session approves every call',
      decidedBy,
      access: grantedAccess(call, site.facts),
    };
  }
  if (mode === 'auto' && autoCovers(call, site)) {
    return { decision: 'approved', reason: 'the call runs confined', decidedBy, access: 'confined' };
  }
  const cover = mode === 'auto' && asksFullAccess(call) ? null : coverOf(call, rules, site);
  // No rule can change how another agent's process runs.
  const access = site.facts?.agent ? grantedAccess(call, site.facts) : cover?.access;
  return cover && { decision: 'approved', ...byRules(cover.rules), access };
}

function refer(call: Call, policy: Policy): Referral {
  const { mode, rules, site } = policy;
  const offers = {
    suggestedRules: suggestRules(call, rules, site),
    autoWouldCover: autoCovers(call, site) && !checkDenyRules(call, policy, 'confined'),
  };
  return mode === 'auto' ? { ...offers, whyAsked: whyNotAuto(call, site) } : offers;
}

/** Decides a verified worker's call by deny rules, then the mode, then allow rules, or refers it to a person. */
export function judge(call: Call, policy: Policy): Verdict | Referral | Pass {
  const { facts } = policy.site;
  const refused = facts?.paths.find(({ refusal }) => refusal !== null);
  if (facts?.routine && !refused) {
    const access = facts.confinable ? 'confined' : 'full';
    return checkDenyRules(call, policy, access) ?? { pass: access };
  }
  const allowed = allowance(call, policy);
  const objection = checkDenyRules(call, policy, allowed?.access ?? grantedAccess(call, facts ?? null));
  if (objection && 'decision' in objection) return objection;
  if (allowed?.decision === 'denied') return allowed;
  if (objection) return objection;
  if (facts?.agent === 'confined' && !facts.confinable && refused) {
    const reason = `${whyNotAuto(call, policy.site)}. The agent is confined as a whole; in Ask mode a person can allow this`;
    return { decision: 'denied', reason, decidedBy: { by: 'mode' } };
  }
  const stray = editOfMainCheckout(call, policy.site);
  if (stray) return { ...NO_OFFERS, caution: `${stray} is in your own checkout, not in this task's` };
  // The worker has followed a link that the hub cannot see.
  if (facts?.routine && refused) return { ...NO_OFFERS, caution: `${refused.real}: ${refused.refusal}` };
  return allowed ?? refer(call, policy);
}
