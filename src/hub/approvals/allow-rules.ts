/** What allow rules cover, and with which access. */
import type { NewRule } from '../../../protocol/approvals.ts';
import { type CallAccess, networkArgumentsSchema } from '../../../protocol/confinement.ts';
import { asObject } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { coverableCommands, readCallCommand } from './call-command.ts';
import { coversConnection } from './hosts.ts';
import { allowsPaths, kindOf, pathsTouchedBy, reachesTool } from './paths.ts';
import { onlyReads, searchesFolders, writesOrRuns } from './shell/options.ts';
import type { Words } from './shell/programs.ts';
import { holdsSecrets, isOrdinaryPath, isOrdinaryWord, type Site } from './site.ts';

/** A rule, or one that might be suggested, with its prefix as words. */
type Allowance = { rule: NewRule; words: string[] | null };
export type Cover<Each> = { rules: Each[]; access: CallAccess };

const isFull = ({ rule }: Allowance): boolean => rule.access === 'full';

export function asksFullAccess(call: Call): boolean {
  return Boolean(asObject(call.arguments).full_access);
}

export function startsWithPrefix(command: Words, { words }: Allowance): boolean {
  return (words ?? []).every((word, at) => command[at] === word);
}

/** A word, the values in it as in `--file=x` and `HEAD:x`, and what may follow each of a short option's letters. */
function pathsIn(word: string): string[] {
  const letters = /^-[a-zA-Z0-9]{1,16}/.exec(word)?.[0].length ?? 0;
  const tails = Array.from({ length: Math.max(0, letters - 1) }, (_, at) => word.slice(at + 2));
  return [word, ...word.split(/[=:,@]/), ...tails].filter((path) => path !== '');
}

/** More words than a person writes, each of which would be looked up on the disk. */
const MAX_CHECKED_WORDS = 256;

/** With no sandbox, only its words can vouch for a command. */
function looksHarmless(command: Words, { words: prefix }: Allowance, site: Site): boolean {
  const words = command.filter((word) => word !== null);
  if (words.length < command.length || writesOrRuns(words, prefix?.length ?? 0)) return false;
  if (searchesFolders(words) && holdsSecrets(site)) return false;
  const use = onlyReads(words) ? 'read' : 'edit';
  // The rule's own spelling of the program names a file that the operator chose.
  const paths = [...new Set(words.slice(prefix ? 1 : 0).flatMap(pathsIn))];
  return paths.length <= MAX_CHECKED_WORDS && paths.every((path) => isOrdinaryWord(site, path, use));
}

function factsAreHarmless({ facts, sandbox }: Site, commands: Words[]): boolean {
  if (!facts) return true;
  // The first path is where it runs. That a denied file lies somewhere below matters only to what looks into folders.
  const looksAround = (words: Words): boolean =>
    searchesFolders(words.map(String)) || words.some((word) => /^\.\/?$/.test(word ?? ''));
  const isOnlyThere = facts.agent !== undefined && !commands.some(looksAround);
  const isOrdinary = facts.paths.every(
    (path, at) => path.in_workspace && (path.refusal === null || (at === 0 && isOnlyThere)),
  );
  return sandbox?.available === false && !facts.incomplete && isOrdinary;
}

function coverEach<Each extends Allowance>(
  commands: Words[] | null,
  find: (command: Words) => Each | undefined,
): Each[] | null {
  const covers = commands?.map(find);
  return covers?.length && covers.every((cover) => cover !== undefined) ? covers : null;
}

function coverCommand<Each extends Allowance>(call: Call, rules: Each[], site: Site): Cover<Each> | null {
  const full = rules.filter(isFull);
  const fullCover = (command: Words): Each | undefined => full.find((each) => startsWithPrefix(command, each));
  const wholly = full.find(({ words }) => !words);
  const unconfined = coverableCommands(call, site, 'full');
  const fully = wholly ? [wholly] : coverEach(unconfined, fullCover);
  if (fully) return { rules: fully, access: 'full' };
  if (asksFullAccess(call)) return null;

  if (site.facts?.confinable) {
    const whole = rules.find(({ words }) => !words);
    const anyCover = (command: Words): Each | undefined => rules.find((each) => startsWithPrefix(command, each));
    const covers = whole ? [whole] : coverEach(coverableCommands(call, site, 'confined'), anyCover);
    return covers && { rules: covers, access: 'confined' };
  }
  const vouchedCover = (command: Words): Each | undefined =>
    fullCover(command) ?? rules.find((each) => startsWithPrefix(command, each) && looksHarmless(command, each, site));
  const isShort = (unconfined ?? []).flat().length <= MAX_CHECKED_WORDS;
  const covers = isShort && factsAreHarmless(site, unconfined ?? []) ? coverEach(unconfined, vouchedCover) : null;
  return covers && { rules: covers, access: 'full' };
}

function coverFiles<Each extends Allowance>(call: Call, rules: Each[], site: Site): Cover<Each> | null {
  const { facts, sandbox } = site;
  const paths = pathsTouchedBy(call);
  const fitting = rules.filter(
    ({ rule }) => rule.pathPrefix === undefined || allowsPaths(rule.pathPrefix, site, paths),
  );
  const full = fitting.find(isFull);
  if (full) return { rules: [full], access: 'full' };
  const [rule] = fitting;
  const isUnconfinedAgent = facts?.agent === 'unconfined';
  const isRefused = isUnconfinedAgent
    ? facts.incomplete || facts.paths.some(({ refusal }) => refusal)
    : facts?.confinable === false;
  if (!rule || isRefused) return null;
  if (facts && sandbox?.available) return { rules: [rule], access: 'confined' };

  // With no sandbox, a command that a rule covers would run whatever an edit had planted for it.
  const use = kindOf(call.name) === 'read' ? 'read' : 'edit';
  const checked = facts ? facts.paths.filter((path) => path.in_workspace).map(({ real }) => real) : paths;
  if (!checked.every((path) => isOrdinaryPath(site, path, use))) return null;
  if (facts && !isUnconfinedAgent) return { rules: [rule], access: 'confined' };
  const mayFindSecrets = call.name.startsWith('search') && holdsSecrets(site);
  return paths.length === 0 || mayFindSecrets ? null : { rules: [rule], access: 'full' };
}

/** For tools whose arguments a rule cannot look into. What is typed into an unconfined process can do anything. */
function coverWhole<Each extends Allowance>(call: Call, rules: Each[], { facts }: Site): Cover<Each> | null {
  const whole = rules.filter(({ words }) => !words);
  const full = whole.find(isFull);
  if (full) return { rules: [full], access: 'full' };
  const [rule] = whole;
  if (rule && facts?.confinable) return { rules: [rule], access: 'confined' };
  return rule && kindOf(call.name) !== 'input' ? { rules: [rule], access: 'full' } : null;
}

export function coverOf<Each extends Allowance>(call: Call, given: Each[], site: Site): Cover<Each> | null {
  const rules = given.filter(({ rule }) => rule.effect === 'allow' && reachesTool(rule, call.name));
  if (rules.length === 0) return null;
  switch (kindOf(call.name)) {
    case 'command':
      return coverCommand(call, rules, site);
    case 'read':
    case 'edit':
      return coverFiles(call, rules, site);
    case 'network': {
      const to = networkArgumentsSchema.safeParse(call.arguments).data;
      const rule = to && rules.find((each) => coversConnection(each.rule, to));
      return rule ? { rules: [rule], access: 'confined' } : null;
    }
    case 'input':
    case 'process':
    case 'remote':
      return coverWhole(call, rules, site);
    case 'other':
    case undefined:
      return readCallCommand(call) ? coverCommand(call, rules, site) : coverWhole(call, rules, site);
  }
}
