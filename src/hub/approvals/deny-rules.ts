/** What deny rules catch. */
import { type CallAccess, networkArgumentsSchema } from '../../../protocol/confinement.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { commandText, surveyCall } from './call-command.ts';
import { denyMatcher } from './deny-match.ts';
import { coversConnection, mentionsHost } from './hosts.ts';
import type { ParsedRule } from './parse-rule.ts';
import { denialOf, kindOf, pathsTouchedBy, reachesTool, wordsName } from './paths.ts';
import { onlyReads, searchesFolders, writesOrRuns } from './shell/options.ts';
import { plainCommands } from './shell/plain-commands.ts';
import type { Survey } from './shell/survey.ts';
import type { Site } from './site.ts';

/** A rule that applies, or one that can be neither applied nor ruled out, with the `doubt` that a person is shown. */
export type Objection = { rule: ParsedRule; doubt: string | null };

/** `access` is what the call would get if nobody objected. Confinement itself enforces paths and hosts. */
type Subject = { call: Call; site: Site; access: CallAccess; survey: Survey | null };

const UNCHECKED = 'This call cannot be checked against a rule';

function wordsOf({ call, survey }: Subject): string[] {
  const literal = (survey?.commands ?? []).flat().filter((word) => word !== null);
  return [...literal, ...(survey?.redirected ?? []), ...commandText(call).split(/[\s'"`;|&<>(){},]+/)];
}

function changesNoFile(call: Call): boolean {
  const commands = plainCommands(commandText(call))?.map((words) => words.map((word) => word ?? '*'));
  return commands?.every((words) => onlyReads(words) && !writesOrRuns(words, 0)) ?? false;
}

function objectToCommandPaths(subject: Subject, rule: ParsedRule, prefix: string): Objection | null {
  const { call, site, access, survey } = subject;
  const isHidden = kindOf(rule.rule.tool) === 'read';
  if (!survey || (!isHidden && (access === 'confined' || changesNoFile(call)))) return null;
  const isNamed = wordsName(prefix, wordsOf(subject), { byPattern: access === 'full' });
  if (isNamed || denialOf(prefix, site, []) === 'inside') {
    return { rule, doubt: 'This call names a path that a rule denies' };
  }
  if (access === 'confined' || kindOf(call.name) === 'input') return null;
  const searches = survey.commands.some((words) => words[0] !== 'git' && searchesFolders(words.map(String)));
  if (isHidden && searches) return { rule, doubt: 'This call may search a path that a rule denies' };
  return survey.blind ? { rule, doubt: UNCHECKED } : null;
}

function objectToPaths(subject: Subject, rule: ParsedRule, prefix: string): Objection | null {
  const { call, site } = subject;
  if (!reachesTool(rule.rule, call.name)) return objectToCommandPaths(subject, rule, prefix);
  const paths = pathsTouchedBy(call);
  const standing = denialOf(prefix, site, paths);
  if (standing === 'inside') return { rule, doubt: null };
  // A worker that sends facts leaves the denied path out of its own searches.
  if (site.facts && site.facts.agent !== 'unconfined') return site.facts.incomplete ? { rule, doubt: UNCHECKED } : null;
  const mayReach = standing === 'around' || wordsName(prefix, paths, { byPattern: false });
  if (mayReach) return { rule, doubt: 'This call may reach a path that a rule denies' };
  return paths.length === 0 ? { rule, doubt: UNCHECKED } : null;
}

function objectToHost({ call, access, survey }: Subject, rule: ParsedRule, host: string): Objection | null {
  if (call.name === 'network') {
    const to = networkArgumentsSchema.safeParse(call.arguments).data;
    if (!to) return { rule, doubt: UNCHECKED };
    return coversConnection(rule.rule, to) ? { rule, doubt: null } : null;
  }
  const mayConnect = access === 'full' && (survey !== null || call.name === 'fetch');
  const isNamed = mayConnect && mentionsHost(host, JSON.stringify(call.arguments ?? '').replace(/\\[nt]/g, ' '));
  return isNamed ? { rule, doubt: 'This call names a host that a rule denies' } : null;
}

/** A rule denies calls of its own tool only, but its command turning up in another tool is reason enough to ask. */
function objectToCommand({ call, survey }: Subject, prefixed: ParsedRule[]): Objection[] {
  const isOwn = ({ rule }: ParsedRule): boolean => reachesTool(rule, call.name);
  const match = survey && prefixed.length > 0 ? denyMatcher(survey) : null;
  const found = prefixed.flatMap((rule): Objection[] => {
    const result = match?.(rule.words ?? []) ?? 'no';
    if (result === 'no') return [];
    return [{ rule, doubt: result === 'runs' && isOwn(rule) ? null : 'This call may run what a rule denies' }];
  });
  if (found.length > 0 || (survey && !survey.blind)) return found;
  // What is typed into a process is seldom shell at all.
  const rule = prefixed.find(isOwn) ?? (survey && kindOf(call.name) !== 'input' ? prefixed[0] : undefined);
  return rule ? [{ rule, doubt: UNCHECKED }] : [];
}

/** The strongest objection that deny rules have to a call. */
export function objectionTo(call: Call, rules: ParsedRule[], site: Site, access: CallAccess): Objection | null {
  const denying = rules.filter(({ rule }) => rule.effect === 'deny');
  if (denying.length === 0) return null;
  const subject = { call, site, access, survey: surveyCall(call) };
  const objections = denying.flatMap((each) => {
    const { pathPrefix, host } = each.rule;
    if (pathPrefix !== undefined) return objectToPaths(subject, each, pathPrefix) ?? [];
    if (host !== undefined) return objectToHost(subject, each, host) ?? [];
    return reachesTool(each.rule, call.name) && !each.words ? { rule: each, doubt: null } : [];
  });
  const prefixed = denying.filter(({ words }) => words);
  objections.push(...objectToCommand(subject, prefixed));
  return objections.find(({ doubt }) => doubt === null) ?? objections[0] ?? null;
}
