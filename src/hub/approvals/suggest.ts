import type { Approval } from '../../../protocol/approvals.ts';
import { asObject } from '../../../protocol/json.ts';
import { quoteWord } from '../../../protocol/transcript/describe.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { PROCESS_TOOLS } from './call-command.ts';
import {
  handoverAt,
  INTERPRETERS,
  isWrapper,
  NEEDS_SUBCOMMAND,
  NEVER_SUGGESTED,
  programFamily,
  SHELLS,
  SIMPLE_PROGRAMS,
  type Words,
} from './shell/programs.ts';

/** More than a person would read before agreeing. */
const MAX_SUGGESTIONS = 5;
const PROGRAM = /^[\w./][\w./+-]{0,127}$/;
const SUBCOMMAND = /^[a-z][a-z0-9:_-]{0,63}$/;
/** These ask only when they reach outside the workspace or into the hub's own files, which stays a person's call. */
const READING_TOOLS = ['read_text', 'list_files', 'search_text', 'modality_assist', 'read', 'search'];
/** Other agents' kinds of call that destroy, send data away, or stand for any tool at all. */
const WIDE_KINDS = ['delete', 'move', 'fetch', 'other'];
/** Groups of subcommands, one of which runs any command. */
const WIDE_GROUPS = /^(git submodule|(docker|podman) (compose|container)|uv tool|yarn workspaces?)$/;
const CODE_ARGUMENTS = ['command', 'cmd', 'executable', 'code', 'script'];

function suggestPrefix(words: Words): string[] | null {
  const [program, second, third] = words;
  if (!program || !PROGRAM.test(program)) return null;
  const family = programFamily(program);
  const subcommand = second && SUBCOMMAND.test(second) ? second : null;
  const runsScript = /^(npm|pnpm|yarn)$/.test(family) && subcommand === 'run';
  if (runsScript) return third && SUBCOMMAND.test(third) ? [program, 'run', third] : null;
  if (isWrapper(words) || [SHELLS, INTERPRETERS, NEVER_SUGGESTED].some((names) => names.has(family))) return null;
  if (subcommand && !SIMPLE_PROGRAMS.has(family)) {
    const prefix = [program, subcommand];
    return handoverAt(prefix) !== null || WIDE_GROUPS.test(`${family} ${subcommand}`) ? null : prefix;
  }
  return NEEDS_SUBCOMMAND.has(family) || handoverAt(words) !== null ? null : [program];
}

/** `uncovered` holds the call's commands that no rule covers yet, or `null` if no prefix can vouch for the call. */
export function suggestRules(call: Call, uncovered: Words[] | null): Approval['suggestedRules'] {
  const tool = call.name;
  if (uncovered === null) {
    const runsCode = CODE_ARGUMENTS.some((name) => name in asObject(call.arguments)) || /exec|bash|shell/i.test(tool);
    const isWide = runsCode || [...PROCESS_TOOLS, ...READING_TOOLS, ...WIDE_KINDS].includes(tool);
    return isWide || !/^[\w.-]{1,128}$/.test(tool) ? [] : [{ tool }];
  }
  const prefixes = uncovered.map(suggestPrefix);
  if (!prefixes.every((prefix) => prefix !== null)) return [];
  const distinct = [...new Set(prefixes.map((prefix) => prefix.map(quoteWord).join(' ')))];
  return distinct.length > MAX_SUGGESTIONS ? [] : distinct.map((commandPrefix) => ({ tool, commandPrefix }));
}
