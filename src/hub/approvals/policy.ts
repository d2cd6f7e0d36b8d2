import { type Approval, type Decision, describeRule, type Rule, type Verdict } from '../../../protocol/approvals.ts';
import type { ConfirmMode } from '../../../protocol/content.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { coverableCommands, surveyCall } from './call-command.ts';
import { denyMatcher } from './deny-match.ts';
import type { Words } from './shell/programs.ts';
import { suggestRules } from './suggest.ts';

/** A rule with its prefix as words; `null` if it covers the whole tool. */
export type ParsedRule = { rule: Rule; words: string[] | null };

/** What goes with a call that is left to a person. */
export type Referral = Pick<Approval, 'suggestedRules' | 'caution'>;

export type Policy = { mode: ConfirmMode; isSubagent: boolean; rules: ParsedRule[] };

function byRules(decision: Decision, matched: ParsedRule[]): Verdict {
  const rules = [...new Set(matched)].map(({ rule }) => rule);
  const description = rules.map(describeRule).join('; ');
  const decidedBy = { by: 'rule', ruleIds: rules.map(({ id }) => id), description } as const;
  return { decision, reason: `the operator's rule: ${description}`, decidedBy };
}

function caution(text: string, { rule }: ParsedRule): Referral {
  return { suggestedRules: [], caution: `${text}: ${describeRule(rule)}` };
}

/**
 * A denial, a referral if a deny rule can be neither applied nor ruled out, or `null`. A rule denies calls of its own
 * tool only, but its command turning up in another tool is reason enough to ask.
 */
export function checkDenyRules(call: Call, rules: ParsedRule[]): Verdict | Referral | null {
  const denying = rules.filter(({ rule }) => rule.effect === 'deny');
  const isOwn = ({ rule }: ParsedRule): boolean => rule.tool === call.name;
  const whole = denying.find((each) => isOwn(each) && !each.words);
  if (whole) return byRules('denied', [whole]);
  const prefixed = denying.filter(({ words }) => words);
  if (prefixed.length === 0) return null;

  const survey = surveyCall(call);
  const match = survey && denyMatcher(survey);
  const results = prefixed.map((each) => ({ each, result: match?.(each.words ?? []) ?? 'no' }));
  const hit = results.find(({ each, result }) => result === 'runs' && isOwn(each));
  if (hit) return byRules('denied', [hit.each]);
  const near = results.find(({ result }) => result !== 'no');
  if (near) return caution('This call may run what a rule denies', near.each);
  if (survey && !survey.blind) return null;
  // What is typed into a process is seldom shell at all.
  const unchecked = prefixed.find(isOwn) ?? (survey && call.name !== 'send_process' ? prefixed[0] : undefined);
  return unchecked ? caution('This call cannot be checked against a rule', unchecked) : null;
}

function checkAllowRules(call: Call, rules: ParsedRule[]): Verdict | Referral {
  const allowing = rules.filter(({ rule }) => rule.effect === 'allow' && rule.tool === call.name);
  const whole = allowing.find(({ words }) => !words);
  if (whole) return byRules('approved', [whole]);
  const commands = coverableCommands(call);
  if (!commands) return { suggestedRules: suggestRules(call, null) };
  const byProgram = Map.groupBy(allowing, ({ words }) => words?.[0]);
  const coverOf = (command: Words): ParsedRule | undefined =>
    byProgram.get(command[0] ?? '')?.find(({ words }) => words?.every((word, at) => command[at] === word));
  const covers = commands.map(coverOf);
  if (covers.every((cover) => cover !== undefined)) return byRules('approved', covers);
  return {
    suggestedRules: suggestRules(
      call,
      commands.filter((_, at) => !covers[at]),
    ),
  };
}

/** Decides a verified worker's call by deny rules, then the mode, then allow rules, or refers it to a person. */
export function judge(call: Call, { mode, isSubagent, rules }: Policy): Verdict | Referral {
  const denied = checkDenyRules(call, rules);
  if (denied && 'decision' in denied) return denied;
  const decidedBy = { by: isSubagent ? 'child-policy' : 'mode' } as const;
  if (mode === 'deny') return { decision: 'denied', reason: 'the session denies every call', decidedBy };
  if (denied) return denied;
  if (mode === 'approve') return { decision: 'approved', reason: 'the session approves every call', decidedBy };
  return checkAllowRules(call, rules);
}
