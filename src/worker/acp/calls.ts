/** An agent's tool calls, as the hub's calls. */
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { asObject, isObject, type JsonObject } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { pathsNamedBy, toolNamed } from '../../../protocol/tools.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { Secrets } from '../settings/secrets.ts';
import { blockText } from './content.ts';

const MAX_TITLE_BYTES = 1024;
const CONTEXT_LINES = 3;

export type Redact = Secrets['redact'];
type Diff = { path: string; oldText: string; newText: string };

/** An update leaves out, or sets to null, what has not changed. */
export function merged(known: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate {
  const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
  return { ...known, ...Object.fromEntries(changes), toolCallId: update.toolCallId };
}

/** A request for permission may repeat only some of the call's arguments, and a person must see them all. */
export function asked(known: ToolCallUpdate, request: ToolCallUpdate): ToolCallUpdate {
  const both = isObject(known.rawInput) && isObject(request.rawInput);
  const rawInput = both ? { ...asObject(known.rawInput), ...asObject(request.rawInput) } : request.rawInput;
  return merged(known, { ...request, rawInput });
}

/** The tool's own input, without a working directory that only repeats the workspace. */
export function inputOf({ rawInput }: ToolCallUpdate, workspace: string): JsonObject {
  if (!isObject(rawInput)) return rawInput === undefined || rawInput === null ? {} : { input: rawInput };
  const says = ([name, value]: [string, unknown]): boolean => !/^(cwd|workdir)$/.test(name) || value !== workspace;
  return Object.fromEntries(Object.entries(rawInput).filter(says));
}

export function diffsOf({ content }: ToolCallUpdate, redact: Redact): Diff[] {
  return (content ?? []).flatMap((each) =>
    each.type === 'diff'
      ? [{ path: each.path, oldText: redact(each.oldText ?? ''), newText: redact(each.newText) }]
      : [],
  );
}

export function textOf({ content }: ToolCallUpdate): string {
  return (content ?? []).flatMap((each) => (each.type === 'content' ? [blockText(each.content)] : [])).join('\n');
}

/**
 * Rules match this name, so it comes from the protocol's closed list of kinds. A title, which a model can write,
 * never counts, and a tool's own name only behind a prefix.
 */
function nameOf({ kind, name }: ToolCallUpdate, { command }: JsonObject): string {
  if (kind === 'execute' && (typeof command === 'string' || Array.isArray(command))) return 'bash';
  if (kind && kind !== 'other') return kind;
  return name && /^[\w.-]{1,100}$/.test(name) ? `other.${name}` : 'other';
}

/** All that an agent tells about a call whose input it does not show. */
function description(tool: ToolCallUpdate, redact: Redact): JsonObject {
  const facts = {
    title: tool.title ?? '',
    paths: (tool.locations ?? []).map(({ path }) => path),
    details: tool.status === 'completed' || tool.status === 'failed' ? '' : redact(textOf(tool)),
    diffs: diffsOf(tool, redact),
  };
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value.length > 0));
}

export function toCall(tool: ToolCallUpdate, workspace: string, redact: Redact): Call {
  const input = inputOf(tool, workspace);
  return {
    id: tool.toolCallId,
    name: nameOf(tool, input),
    arguments: Object.keys(input).length > 0 ? input : description(tool, redact),
    extras: { title: clipBytes(tool.title ?? '', MAX_TITLE_BYTES) },
  };
}

/** Some agents give the whole file on both sides. Lines that both share at either end are left out, but for a few. */
function changedPart({ path, oldText, newText }: Diff): Diff {
  const before = oldText.split(/(?<=\n)/);
  const after = newText.split(/(?<=\n)/);
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  while (head < shortest && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const cut = (lines: string[]): string =>
    lines.slice(Math.max(0, head - CONTEXT_LINES), lines.length - tail + CONTEXT_LINES).join('');
  return { path, oldText: cut(before), newText: cut(after) };
}

/** A call as a person is asked about it. An input may name only the file, so the changes announced come with it. */
export function toQuestion(tool: ToolCallUpdate, workspace: string, redact: Redact): Call {
  const call = toCall(tool, workspace, redact);
  const diffs = diffsOf(tool, redact).map(changedPart);
  const name = 'diffs' in inputOf(tool, workspace) ? 'announcedDiffs' : 'diffs';
  const question = { ...call, arguments: { ...asObject(call.arguments), ...(diffs.length > 0 && { [name]: diffs }) } };
  // Rules must see every file that the agent says it will touch, whatever its tool calls the argument.
  const named = pathsNamedBy(question).map((path) => resolve(workspace, path));
  const locations = (tool.locations ?? []).map(({ path }) => path).filter((path) => !named.includes(path));
  if (!toolNamed(call.name)?.paths || locations.length === 0) return question;
  return { ...question, arguments: { ...question.arguments, locations } };
}

/** Whether an update has brought other arguments, or other changes to files. */
export function isAltered(before: ToolCallUpdate, after: ToolCallUpdate): boolean {
  const [was, is] = [before, after].map(({ content }) => content?.filter(({ type }) => type === 'diff'));
  return !isDeepStrictEqual(before.rawInput, after.rawInput) || (Boolean(is?.length) && !isDeepStrictEqual(was, is));
}
