import { posix } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import type { NewRule, Rule } from '../../../protocol/approvals.ts';
import { quoteWord } from '../../../protocol/shell-quoting.ts';
import { TOOLS, toolNamed } from '../../../protocol/tools.ts';
import { HubError } from '../../system/errors.ts';
import { readHostPattern, spellHostPattern } from './hosts.ts';
import { kindOf } from './paths.ts';
import { plainCommands, prefixWords } from './shell/plain-commands.ts';

/** A rule with its command prefix as words; `null` if it has none. */
export type ParsedRule = { rule: Rule; words: string[] | null };

/** Another agent's own tools, and those of MCP servers, whose names the hub cannot know. */
const FOREIGN_TOOL = /^(other\.|mcp__)./;
/** Even a name that is said to be a worker's own is a slip if it is this close to a long built-in one. */
const SLIP = { maxDistance: 2, minLength: 8 };

function refuse(message: string): never {
  throw new HubError('invalid_arguments', message);
}

export function isKnownTool(tool: string): boolean {
  return toolNamed(tool) !== undefined || FOREIGN_TOOL.test(tool);
}

function nearestTool(tool: string): string {
  return closest(tool.toLowerCase(), Object.keys(TOOLS));
}

export function unknownTool(tool: string): string {
  return `there is no tool "${tool}"; the nearest is ${nearestTool(tool)}`;
}

function checkTool({ tool, customTool }: NewRule): void {
  if (/[\s*]/.test(tool)) refuse(`"${tool}" is not a tool's name; name one tool exactly, such as run_command`);
  if (isKnownTool(tool)) return;
  const nearest = nearestTool(tool);
  const gap = distance(tool.toLowerCase(), nearest);
  const unknown = unknownTool(tool);
  if (gap === 0 || (gap <= SLIP.maxDistance && nearest.length >= SLIP.minLength)) refuse(unknown);
  if (!customTool) refuse(`${unknown}. Another agent's tool is other.${tool}, and a plugin's needs customTool: true`);
}

function readCommandPrefix({ effect, tool }: NewRule, given: string): { spelled: string; words: string[] } {
  if (given.trim() === '') refuse(`the command prefix is empty; leave it out to cover every ${tool} call`);
  const kind = kindOf(tool);
  if (kind !== undefined && kind !== 'command' && kind !== 'input') {
    refuse(`${tool} runs no command, so its rules take no command prefix`);
  }
  const words =
    prefixWords(given.trim()) ??
    refuse(
      'a command prefix is the first words of one command, such as "git status": no wildcard, variable or operator',
    );
  // Quotes keep a first word from reading as an assignment or a keyword.
  const bare = words.map(quoteWord).join(' ');
  const spelled = prefixWords(bare) ? bare : given.trim();
  if (effect === 'allow' && kind === 'input') {
    refuse(`what a process does with its input is unknown, so a prefix cannot allow ${tool}`);
  }
  if (effect === 'allow' && !plainCommands(spelled)) {
    refuse(`"${spelled}" can change what later commands run, so it always goes to a person`);
  }
  return { spelled, words };
}

function readPath(given: string, what: string): string {
  if (given.trim() === '' || /\p{Cc}/u.test(given)) refuse(`the ${what} is empty, or holds a control character`);
  if (/[*?]/.test(given)) refuse(`the ${what} takes no wildcard: it names one file, or a folder and all that is in it`);
  if (/^(~|\$)/.test(given.trim())) refuse(`write the ${what} out in full: nothing expands "~" or a variable in it`);
  if (given.split('/').includes('..')) refuse(`write the ${what} without "..", as an absolute path if need be`);
  const path = posix.normalize(given.trim()).replace(/(?<=.)\/$/, '');
  // A rule that is listed must mean the same when it is added again.
  if (path !== path.trimEnd()) refuse(`the ${what} ends with a space; name the folder above it`);
  return /^[~$\s]/.test(path) ? `./${path}` : path;
}

function readPathPrefix({ tool }: NewRule, given: string): string {
  if (!toolNamed(tool)?.paths)
    refuse(`${tool} takes no path prefix; use read_text for reading, write_file for editing`);
  return readPath(given, 'path prefix');
}

function readHost({ tool }: NewRule, given: string): string {
  if (tool !== 'network') refuse(`${tool} takes no host; a rule for a host has the tool network`);
  const pattern = readHostPattern(given);
  if (!pattern) refuse(`"${given}" is not a host; write example.com, example.com:443, *.example.com or [::1]:8080`);
  return spellHostPattern(pattern);
}

function readWorkspace(given: string): string {
  const path = readPath(given, 'workspace');
  return posix.isAbsolute(path) ? path : refuse('the workspace must be an absolute path');
}

/** A rule with each field in one spelling. Refuses one that could never apply, or that is wider than it looks. */
export function parseRule(given: NewRule): { rule: NewRule; words: string[] | null } {
  checkTool(given);
  const { access, customTool: _, ...rule }: NewRule = given;
  if (access && rule.effect === 'deny') refuse('a deny rule lets nothing run, so it takes no access');
  if (access === 'full' && rule.tool === 'network')
    refuse('a command that may connect stays confined; leave out access');
  const prefix = rule.commandPrefix === undefined ? null : readCommandPrefix(rule, rule.commandPrefix);
  if (prefix) rule.commandPrefix = prefix.spelled;
  if (rule.pathPrefix !== undefined) rule.pathPrefix = readPathPrefix(rule, rule.pathPrefix);
  if (rule.host !== undefined) rule.host = readHost(rule, rule.host);
  if (rule.workspace !== undefined) rule.workspace = readWorkspace(rule.workspace);
  return { rule: access === 'full' ? { ...rule, access } : rule, words: prefix?.words ?? null };
}
