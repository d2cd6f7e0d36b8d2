import type { ToolCallContent, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { asObject } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { merged } from './calls.ts';

const MAX_OUTPUT_CHARS = 4 * 1024 * 1024;
const KEPT_CHARS = MAX_OUTPUT_CHARS / 4;

/** `cleared` holds the arguments that were approved. */
export type CallStanding =
  | { state: 'unasked' }
  | { state: 'waiting' }
  | { state: 'denied'; reason: string; isExplained?: boolean }
  | { state: 'cleared'; question: Call; byHook: boolean };

/** One of an agent's tool calls, from the first word of it until its result. */
export class OpenCall {
  tool: ToolCallUpdate;
  /** The call as the hub was first told of it. */
  shown: Call | undefined;
  standing: CallStanding = { state: 'unasked' };
  /** What a command has printed, if the agent tells that apart. `omitted` bytes of its middle are gone. */
  output: { text: string; omitted: number } | undefined;
  exitCode: number | undefined;
  /** The latest that it announced. Some agents leave them out of the result. */
  diffs: ToolCallContent[] = [];
  /** Resolves once the agent has said what the call does. */
  readonly described = Promise.withResolvers<void>();
  /** Takes back its questions. */
  readonly closed = new AbortController();
  /** What a hook was given is what will run, however the agent goes on to describe it. */
  #pinned: Partial<ToolCallUpdate> = {};

  constructor(toolCallId: string) {
    this.tool = { toolCallId };
  }

  pin(tool: ToolCallUpdate): void {
    this.#pinned = { kind: tool.kind, rawInput: tool.rawInput, ...(tool.name && { name: tool.name }) };
    this.change(tool);
  }

  /** Returns the output that is new, and whether it takes the place of all before it. */
  change(update: ToolCallUpdate): { text: string; replaces: boolean } | undefined {
    this.tool = { ...merged(this.tool, update), ...this.#pinned };
    this.noteDiffs(update);
    const { terminal_output_delta: delta, terminal_output: whole, terminal_exit: exit } = asObject(update._meta);
    const { exit_code } = asObject(exit);
    if (typeof exit_code === 'number') this.exitCode = exit_code;
    const { data } = asObject(delta ?? whole);
    if (typeof data !== 'string') return undefined;
    const before = (delta ? this.output : undefined) ?? { text: '', omitted: 0 };
    const text = before.text + data;
    const middle = text.length > MAX_OUTPUT_CHARS ? text.slice(KEPT_CHARS, -KEPT_CHARS) : '';
    const kept = middle ? text.slice(0, KEPT_CHARS) + text.slice(-KEPT_CHARS) : text;
    this.output = { text: kept, omitted: before.omitted + Buffer.byteLength(middle) };
    return { text: data, replaces: !delta };
  }

  noteDiffs({ content }: ToolCallUpdate): void {
    const diffs = (content ?? []).filter(({ type }) => type === 'diff');
    if (diffs.length > 0) this.diffs = diffs;
  }
}
