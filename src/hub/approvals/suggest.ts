/** What **Always allow** offers: only what is known to be harmless when repeated with other arguments. */
import type { SuggestedRule } from '../../../protocol/approvals.ts';
import { networkArgumentsSchema } from '../../../protocol/confinement.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { coverOf, startsWithPrefix } from './allow-rules.ts';
import { coverableCommands } from './call-command.ts';
import { hostToSuggest } from './hosts.ts';
import type { ParsedRule } from './parse-rule.ts';
import { kindOf, reachesTool } from './paths.ts';
import type { Words } from './shell/programs.ts';
import type { Site } from './site.ts';

/** More than a person would read before agreeing. */
const MAX_SUGGESTIONS = 5;

const anyOf = (...choices: string[]): RegExp => new RegExp(`^(${choices.join('|')})$`);

/** Show names and what git tracks, whatever their words. */
const LOOKING = anyOf(
  'ls|pwd|echo|uname|whoami|which|basename|dirname',
  'git (status|diff|log|show|grep|blame|ls-files|rev-parse)',
);
/** Print the files that they name, so somebody must see where a link leads. */
const PRINTING = anyOf('cat|head|tail|wc|stat|cut|tr');
/** Search, or build and run the project's own code. They destroy no work, and the sandbox holds in the rest. */
const BUILDING = anyOf(
  'grep|rg|diff|du|file|jq|realpath|sleep|mkdir|touch|pytest|tsc|mypy|vitest|jest|eslint',
  'git (add|commit)',
  '(npm|pnpm|yarn|bun) (test|run (build|test|lint|check|typecheck|dev)(:[\\w-]+)*)',
  'cargo (build|test|check|clippy)',
  'go (build|test|vet)',
  'dotnet (build|test)',
);
const EDITING_TOOLS = ['write_file', 'str_replace_edit', 'edit'];

function harmlessPrefix(command: Words, { facts }: Site): string[] | null {
  const known = [LOOKING, ...(facts ? [PRINTING] : []), ...(facts?.confinable ? [BUILDING] : [])];
  const prefixes = [1, 2, 3].map((length) => command.slice(0, length).map((word) => word ?? '*'));
  const isKnown = (words: string[]): boolean => known.some((pattern) => pattern.test(words.join(' ')));
  return prefixes.find((words) => !words.some((word) => word.includes(' ')) && isKnown(words)) ?? null;
}

function commandCandidates(call: Call, rules: ParsedRule[], site: Site): SuggestedRule[] {
  const tool = call.name === 'bash' ? 'run_command' : call.name;
  const own = rules.filter(({ rule }) => rule.effect === 'allow' && reachesTool(rule, call.name));
  const commands = coverableCommands(call, site, site.facts?.confinable ? 'confined' : 'full') ?? [];
  const uncovered = commands.filter((command) => !own.some((rule) => startsWithPrefix(command, rule)));
  const prefixes = uncovered.flatMap((command) => harmlessPrefix(command, site)?.join(' ') ?? []);
  return [...new Set(prefixes)].map((commandPrefix) => ({ tool, commandPrefix }));
}

function candidatesFor(call: Call, rules: ParsedRule[], site: Site): SuggestedRule[] {
  const tool = call.name;
  if (kindOf(tool) === 'command') return commandCandidates(call, rules, site);
  if (tool !== 'network') return EDITING_TOOLS.includes(tool) ? [{ tool }] : [];
  const to = networkArgumentsSchema.safeParse(call.arguments).data;
  const host = to && hostToSuggest(to);
  return host ? [{ tool, host }] : [];
}

/** Rules that, with those in place, would have covered this very call. */
export function suggestRules(call: Call, rules: ParsedRule[], site: Site): SuggestedRule[] {
  const candidates = candidatesFor(call, rules, site);
  if (candidates.length === 0 || candidates.length > MAX_SUGGESTIONS) return [];
  const tried = candidates.map((rule) => ({
    rule: { effect: 'allow' as const, ...rule },
    words: rule.commandPrefix?.split(' ') ?? null,
  }));
  return coverOf(call, [...rules, ...tried], site) ? candidates : [];
}
