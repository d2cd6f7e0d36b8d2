import { parseRule } from '../../src/hub/approvals/parse-rule.ts';
import { judge } from '../../src/hub/approvals/policy.ts';

export function rule(effect, commandPrefix, tool = 'run_command') {
  const parsed = parseRule({ effect, tool, commandPrefix });
  return { ...parsed, rule: { ...parsed.rule, id: `${effect} ${commandPrefix}` } };
}

export const call = (name, given) => ({ id: 'c', name, arguments: given });
export const shell = (command, others = {}) => call('run_command', { command, ...others });

/** `approved`, `denied` or `person`. */
export function outcome(what, rules, mode = 'ask') {
  return judge(typeof what === 'string' ? shell(what) : what, { mode, isSubagent: false, rules }).decision ?? 'person';
}
