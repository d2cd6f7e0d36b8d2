import { posix } from 'node:path';
import { parseRule } from '../../src/hub/approvals/parse-rule.ts';
import { judge } from '../../src/hub/approvals/policy.ts';

export function rule(effect, commandPrefix, tool = 'run_command', fields = {}) {
  const parsed = parseRule({ effect, tool, commandPrefix, ...fields });
  return { ...parsed, rule: { ...parsed.rule, id: `${effect} ${commandPrefix}` } };
}

export const call = (name, given) => ({ id: 'c', name, arguments: given });
export const shell = (command, others = {}) => call('run_command', { command, ...others });

export const WORKSPACE = '/made-up/project';
const SECRETS = ['/made-up/data', '/made-up/settings/hub.jsonc'];
const place = { workspaces: [WORKSPACE], checkout: null, strayDirectory: null, secrets: SECRETS };

export function pathFact(given, real = posix.resolve(WORKSPACE, given), refusal = null) {
  return { given, real, in_workspace: real.startsWith(WORKSPACE), refusal };
}

export const factsOf = (fields = {}) => ({
  ...{ workspace: WORKSPACE, confinable: true, paths: [], incomplete: false, routine: false },
  ...fields,
});

const NO_SANDBOX = { available: false, reason: 'bubblewrap is not installed' };
export const sandboxed = (facts = {}) => ({ ...place, sandbox: { available: true }, facts: factsOf(facts) });
/** The built-in worker on a machine without a sandbox. */
export const bare = (facts = {}) => ({
  ...place,
  sandbox: NO_SANDBOX,
  facts: factsOf({ confinable: false, ...facts }),
});
/** A worker that sends no facts. */
export const silent = (fields = {}) => ({ ...place, sandbox: NO_SANDBOX, facts: null, ...fields });

export function judged(what, rules, mode = 'ask', site = sandboxed()) {
  return judge(typeof what === 'string' ? shell(what) : what, { mode, isSubagent: false, rules, site });
}

/** `approved`, `denied` or `person`. */
export const outcome = (...given) => judged(...given).decision ?? 'person';

/** `confined`, `full`, `denied` or `person`. */
export const accessOf = (...given) => judged(...given).access ?? outcome(...given);
