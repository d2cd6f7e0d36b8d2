import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type {
  ContentChunk,
  RequestPermissionOutcome,
  RequestPermissionRequest,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { textPart } from '../../../protocol/content.ts';
import { asObject } from '../../../protocol/json.ts';
import type { Call, Cost, ToolResult } from '../../../protocol/worker-data.ts';
import type { EngineHost, Run } from '../engine/engine.ts';
import type { Secrets } from '../settings/secrets.ts';
import { cancelledResult, failedResult, skippedResult, unapprovedResult } from '../state/results.ts';
import type { Response } from '../state/snapshot.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import type { AgentListener } from './agent.ts';
import { asked, inputOf, isAltered, merged, toCall, toQuestion, toResult } from './calls.ts';
import { blockText, planMarkdown } from './content.ts';
import { PlanSender } from './plan-sender.ts';

const MAX_RESPONSE_CHARS = 16 * 1024 * 1024;
const MAX_OPEN_CALLS = 1024;
/** opencode may ask about a call just before it sends that call's arguments. */
const ARGUMENTS_WAIT_MS = 500;

const CANCELLED = { outcome: 'cancelled' } as const;

type OpenCall = {
  tool: ToolCallUpdate;
  /** The call as the hub was first told of it. */
  shown?: Call;
  /** Resolves once the agent has said what the call does. */
  described: PromiseWithResolvers<void>;
  /** Takes back its questions. */
  closed: AbortController;
  /** Set while the agent has been given no permission that it asked for. */
  held?: { denial: string } | 'waiting';
};

export type TurnOptions = {
  host: EngineHost;
  run: Run;
  secrets: Secrets;
  /** Gets what stopped the recording. The SDK would only log it, and the agent would work on unseen. */
  onFault(error: unknown): void;
};

/** Records what an agent does about one prompt, and puts its requests for permission to the hub. */
export class AgentTurn implements AgentListener {
  /** How full the agent last said that its context is, in tokens. */
  context: { used: number; size: number } | undefined;
  readonly #options: TurnOptions;
  readonly #workspace: string;
  readonly #plan: PlanSender;
  readonly #open = new Map<string, OpenCall>();
  readonly #ended = new Set<string>();
  #said = { text: '', reasoning: '' };
  #messageIds: { text?: string | null; reasoning?: string | null } = {};

  constructor(options: TurnOptions) {
    this.#options = options;
    this.#workspace = options.host.settings.paths.workspace;
    this.#plan = new PlanSender(options.run);
  }

  update(update: SessionUpdate): void {
    try {
      this.#record(update);
    } catch (error) {
      this.#options.onFault(error);
    }
  }

  permission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionOutcome> {
    return this.#ask(request, withdrawn).catch((error) => {
      this.#options.onFault(error);
      return CANCELLED;
    });
  }

  /** Gives every open call a result, and stores the last of the text. */
  async finish(cost: Cost | undefined): Promise<void> {
    for (const call of this.#open.values()) if (call.shown) this.#close(call);
    for (const { closed } of this.#open.values()) closed.abort();
    const isCutShort = this.#hasSaid && this.#options.run.signal.aborted;
    if (this.#hasSaid || cost) this.#respond({ cost, interrupted: isCutShort || undefined });
    await this.#plan.flush();
  }

  get #hasSaid(): boolean {
    return this.#said.text !== '' || this.#said.reasoning !== '';
  }

  #toCall(tool: ToolCallUpdate): Call {
    return toCall(tool, this.#workspace, this.#options.secrets.redact);
  }

  #record(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        this.#say('text', update);
        break;
      case 'agent_thought_chunk':
        this.#say('reasoning', update);
        break;
      case 'tool_call':
        this.#change(update);
        break;
      case 'tool_call_update':
        if (!this.#ended.has(update.toolCallId)) this.#change(update);
        break;
      case 'plan':
        this.#plan.replace(planMarkdown(update.entries));
        break;
      case 'usage_update':
        this.context = { used: update.used, size: update.size };
        break;
    }
  }

  #say(kind: 'text' | 'reasoning', { content, messageId }: ContentChunk): void {
    const isNext = this.#said[kind] !== '' && messageId && messageId !== this.#messageIds[kind];
    const text = (isNext ? '\n\n' : '') + blockText(content);
    if (this.#said[kind].length + text.length > MAX_RESPONSE_CHARS)
      throw new Error('wrote over 16 MiB in one response');
    this.#messageIds[kind] = messageId;
    this.#said[kind] += text;
    this.#options.host.stream({ [kind]: text });
  }

  #respond(rest: Pick<Response, 'invokes' | 'cost' | 'interrupted'>): void {
    const { text, reasoning } = this.#said;
    const { host, run } = this.#options;
    this.#said = { text: '', reasoning: '' };
    const response = { content: [textPart(text)], ...(reasoning && { reasoning: textPart(reasoning) }), ...rest };
    host.conversation.addResponse(response, run.execution);
  }

  #track(update: ToolCallUpdate): OpenCall {
    const call = this.#open.get(update.toolCallId) ?? {
      tool: update,
      described: Promise.withResolvers(),
      closed: new AbortController(),
    };
    this.#open.set(update.toolCallId, call);
    this.#ended.delete(update.toolCallId);
    if (this.#open.size > MAX_OPEN_CALLS) throw new Error(`has over ${MAX_OPEN_CALLS} tool calls open at once`);
    return call;
  }

  #change(update: ToolCallUpdate): void {
    const call = this.#track(update);
    call.tool = merged(call.tool, update);
    const { status = 'pending', rawInput } = call.tool;
    // An agent announces a call while its model is still writing the arguments.
    if (status === 'pending' && Object.keys(inputOf(call.tool, this.#workspace)).length === 0) return;
    this.#show(call, call.tool);
    call.described.resolve();
    if (status !== 'completed' && status !== 'failed') return;
    this.#close(call);
    // opencode keeps its plan through a tool, and sends no plan updates.
    const { todos } = asObject(rawInput);
    if (status === 'completed' && Array.isArray(todos)) this.#plan.replace(planMarkdown(todos));
  }

  /** Calls that overlap, with nothing said between them, belong to one response. */
  #show(call: OpenCall, tool: ToolCallUpdate): void {
    if (call.shown) return;
    const joins = !this.#hasSaid && this.#open.values().some(({ shown }) => shown);
    call.shown = this.#toCall(tool);
    if (joins) this.#options.host.conversation.addCall(call.shown);
    else this.#respond({ invokes: [call.shown] });
  }

  #close(call: OpenCall): void {
    this.#open.delete(call.tool.toolCallId);
    this.#ended.add(call.tool.toolCallId);
    call.closed.abort();
    this.#options.host.conversation.addResult(this.#resultOf(call));
  }

  #resultOf({ tool, shown, held }: OpenCall): ToolResult {
    const { run, secrets } = this.#options;
    const latest = this.#toCall(tool);
    const hasInput = Object.keys(inputOf(tool, this.#workspace)).length > 0;
    const query = { ...latest, ...shown, ...(hasInput && { arguments: latest.arguments }), extras: latest.extras };
    if (tool.status !== 'completed') {
      if (held === 'waiting' && run.signal.aborted) return unapprovedResult(query);
      if (typeof held === 'object') return failedResult(query, 'security_check', `the call was denied: ${held.denial}`);
      if (run.signal.aborted) return this.#cutShort(query, tool);
      if (tool.status !== 'failed')
        return failedResult(query, 'unknown', 'the run ended before the agent reported one');
    }
    return toResult(query, tool, secrets.redact);
  }

  /** Not every agent says when a call starts, so only one without arguments is known not to have. */
  #cutShort(query: Call, tool: ToolCallUpdate): ToolResult {
    const isUnwritten = tool.status === 'pending' && Object.keys(inputOf(tool, this.#workspace)).length === 0;
    if (isUnwritten) return skippedResult(query);
    const { output } = toResult(query, tool, this.#options.secrets.redact);
    return cancelledResult(query, output.raw || 'The run was cancelled before the agent reported a result.');
  }

  /** "Always" is never chosen: the agent would stop asking, and the hub's rules and audit would miss those calls. */
  async #ask(
    { toolCall, options }: RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionOutcome> {
    const [allow, reject] = ['allow_once', 'reject_once'].map((kind) => options.find((each) => each.kind === kind));
    const awaitsArguments = this.#open.has(toolCall.toolCallId);
    const call = this.#track(toolCall);
    const signal = AbortSignal.any([this.#options.run.signal, withdrawn, call.closed.signal]);
    call.held = 'waiting';
    if (awaitsArguments && !call.shown) await Promise.race([call.described.promise, delay(ARGUMENTS_WAIT_MS)]);
    if (signal.aborted) return CANCELLED;
    this.#show(call, { ...asked(call.tool, toolCall), kind: call.tool.kind ?? toolCall.kind });

    const verdict: CallVerdict = allow
      ? await this.#confirm(call, toolCall, signal)
      : { decision: 'denied', reason: 'the agent offered no way to allow it just once' };
    if (signal.aborted || verdict.decision === 'cancelled') return CANCELLED;
    call.held = verdict.decision === 'approved' ? undefined : { denial: verdict.reason };
    const chosen = verdict.decision === 'approved' ? allow : reject;
    return chosen ? { outcome: 'selected', optionId: chosen.optionId } : CANCELLED;
  }

  /** An approval holds for the arguments that were shown. If the agent changed them meanwhile, it is asked anew. */
  async #confirm(call: OpenCall, request: ToolCallUpdate, signal: AbortSignal): Promise<CallVerdict> {
    const questionOf = (tool: ToolCallUpdate): Call => toQuestion(tool, this.#workspace, this.#options.secrets.redact);
    let question = questionOf(asked(call.tool, request));
    for (;;) {
      const before = call.tool;
      const verdict = await this.#options.run.confirm({ ...question, security: 'require_confirm' }, signal);
      if (verdict.decision !== 'approved' || !isAltered(before, call.tool)) return verdict;
      const next = questionOf({ ...asked(request, call.tool), kind: request.kind ?? call.tool.kind });
      if (isDeepStrictEqual(next.arguments, question.arguments)) return verdict;
      question = next;
    }
  }
}
