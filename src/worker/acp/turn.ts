import type {
  ContentChunk,
  CreateElicitationRequest,
  CreateElicitationResponse,
  RequestPermissionOutcome,
  RequestPermissionRequest,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { textPart } from '../../../protocol/content.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { QUESTION_TOOL, type QuestionOutcome, type UserQuestion } from '../../../protocol/questions.ts';
import type { Call, Cost } from '../../../protocol/worker-data.ts';
import type { EngineHost, Run } from '../engine/engine.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { Response } from '../state/snapshot.ts';
import { answersText } from '../tools/ask-questions.ts';
import type { AgentSite } from './call-facts.ts';
import { resultOf } from './call-results.ts';
import { inputOf, textOf, toCall } from './calls.ts';
import { blockText, planMarkdown } from './content.ts';
import { answerForm } from './elicitation.ts';
import { CallGate } from './gate.ts';
import { OpenCall } from './open-call.ts';
import { PlanSender } from './plan-sender.ts';
import type { AgentListener } from './relay.ts';

const MAX_RESPONSE_CHARS = 16 * 1024 * 1024;
const MAX_OPEN_CALLS = 1024;

export type TurnOptions = {
  host: EngineHost;
  run: Run;
  secrets: Secrets;
  site: AgentSite;
  isPlanning(): boolean;
  /** A call has ended, and no other is open. */
  onPause(): void;
  /** Gets what stopped the recording. The SDK would only log it, and the agent would work on unseen. */
  onFault(error: unknown): void;
};

/** Records what an agent does during one run. */
export class AgentTurn implements AgentListener {
  /** How full the agent last said that its context is, in tokens. */
  context: { used: number; size: number } | undefined;
  /** What it last said that its whole session has cost, in dollars. */
  totalUsd: number | undefined;
  callCount = 0;
  /** Why its model failed, for an agent that ends such a turn as if nothing had. */
  failure: string | undefined;
  lastHeardAt = performance.now();
  readonly gate: CallGate;
  readonly #options: TurnOptions;
  readonly #workspace: string;
  readonly #plan: PlanSender;
  readonly #open = new Map<string, OpenCall>();
  readonly #ended = new Set<string>();
  /** Denied by a hook, perhaps before the agent announced them. */
  readonly #refused = new Set<string>();
  #interruption = new AbortController();
  #questions = 0;
  #hooks = 0;
  #said = { text: '', reasoning: '' };
  #messageIds: { text?: string | null; reasoning?: string | null } = {};

  constructor(options: TurnOptions) {
    const { run, site, secrets, isPlanning } = options;
    this.#options = options;
    this.#workspace = site.sandbox.workspace;
    this.#plan = new PlanSender(run);
    this.gate = new CallGate({
      ...{ run, site, secrets, isPlanning },
      interruption: () => this.#interrupted,
      calls: {
        all: () => [...this.#open.values()],
        track: (id) => this.#track(id),
        show: (call, tool) => this.#show(call, tool),
        refuse: (call) => {
          this.#refused.add(call.tool.toolCallId);
          this.#close(call);
        },
      },
    });
  }

  get isBusy(): boolean {
    return this.#open.size > 0 || this.#questions > 0;
  }

  get runningCommands(): string[] {
    return [...this.#open.values()].flatMap(({ tool }) => asString(asObject(tool.rawInput).command) || []);
  }

  /** Whether a call of a subagent, which outlasts the agent's own turn, waits for its answer. */
  get isHoldingHook(): boolean {
    return this.#hooks > 0;
  }

  update(update: SessionUpdate): void {
    this.lastHeardAt = performance.now();
    try {
      this.#record(update);
    } catch (error) {
      this.#options.onFault(error);
    }
  }

  failing(): void {
    this.failure ??= '';
  }

  permission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionOutcome> {
    return this.#guarded(this.gate.permission(request, withdrawn), { outcome: 'cancelled' });
  }

  hook(call: ToolCallUpdate, withdrawn: AbortSignal): Promise<string | null> {
    this.#hooks += 1;
    return this.#guarded(this.gate.hook(call, withdrawn), 'it could not be recorded').finally(() => this.#hooks--);
  }

  elicit(request: CreateElicitationRequest, withdrawn: AbortSignal): Promise<CreateElicitationResponse> {
    const signal = AbortSignal.any([withdrawn, this.#interrupted]);
    return this.#guarded(
      answerForm(request, (questions) => this.#putQuestions(questions, signal)),
      { action: 'cancel' },
    );
  }

  /** Takes back the open questions, and refuses further ones until the next `settle`. */
  interrupt(): void {
    this.#interruption.abort();
  }

  /** Stores the text so far, so that a message can follow it. */
  flush(): void {
    if (this.#hasSaid) this.#respond({});
  }

  /** After each of the agent's turns: gives every open call a result, and stores the last of the text. */
  async settle(cost: Cost | undefined): Promise<void> {
    for (const call of this.#open.values()) {
      if (call.shown) this.#close(call);
      call.closed.abort();
    }
    this.#open.clear();
    const isCutShort = this.#hasSaid && this.#options.run.signal.aborted;
    if (this.#hasSaid || cost) this.#respond({ cost, interrupted: isCutShort || undefined });
    this.#interruption.abort();
    this.#interruption = new AbortController();
    await this.#plan.flush();
  }

  get #interrupted(): AbortSignal {
    return AbortSignal.any([this.#options.run.signal, this.#interruption.signal]);
  }

  get #hasSaid(): boolean {
    return this.#said.text !== '' || this.#said.reasoning !== '';
  }

  async #guarded<Answer>(asking: Promise<Answer>, fallback: Answer): Promise<Answer> {
    this.#questions += 1;
    try {
      return await asking;
    } catch (error) {
      this.#options.onFault(error);
      return fallback;
    } finally {
      this.#questions -= 1;
      this.lastHeardAt = performance.now();
    }
  }

  /** Recorded as a call of the built-in tool, so that they read the same whoever asks. */
  async #putQuestions(questions: UserQuestion[], signal: AbortSignal): Promise<QuestionOutcome> {
    const callId = `questions-${crypto.randomUUID()}`;
    const call = this.#track(callId);
    this.#announce(call, { id: callId, name: QUESTION_TOOL, arguments: { questions } });
    const unfit = { outcome: 'declined', reason: 'the questions are too many or too long' } as const;
    const reply = await this.#options.run.ask(questions, { callId, signal }).catch(() => unfit);
    const rawOutput = reply.outcome === 'answered' ? answersText(questions, reply.answers) : 'Not answered.';
    call.change({ toolCallId: callId, status: 'completed', rawOutput });
    this.#close(call);
    return reply;
  }

  #record(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        if (this.failure === undefined) this.#say('text', update);
        else this.failure = (this.failure + blockText(update.content)).slice(0, 4000);
        break;
      case 'agent_thought_chunk':
        this.#say('reasoning', update);
        break;
      case 'tool_call':
        if (!this.#refused.has(update.toolCallId)) this.#change(update);
        break;
      case 'tool_call_update': {
        // Without a kind or a title it is news of an earlier run's call, such as a command left running.
        const isNew = Boolean(update.kind || update.title) && !update._meta?.isForeign;
        if (this.#open.has(update.toolCallId) || (isNew && !this.#ended.has(update.toolCallId))) this.#change(update);
        break;
      }
      case 'plan':
        this.#plan.replace(planMarkdown(update.entries));
        break;
      case 'usage_update':
        if (update.used > 0) this.context = { used: update.used, size: update.size };
        if (update.cost?.currency === 'USD' && update.cost.amount > 0) this.totalUsd = update.cost.amount;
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

  #track(id: string): OpenCall {
    const call = this.#open.get(id) ?? new OpenCall(id);
    this.#open.set(id, call);
    this.#ended.delete(id);
    if (this.#open.size > MAX_OPEN_CALLS) throw new Error(`has over ${MAX_OPEN_CALLS} tool calls open at once`);
    return call;
  }

  #change(update: ToolCallUpdate): void {
    const call = this.#track(update.toolCallId);
    const printed = call.change(update);
    const { status = 'pending', rawInput, kind } = call.tool;
    // An agent announces a call while its model is still writing the arguments.
    const hasInput = Object.keys(inputOf(call.tool, this.#workspace)).length > 0;
    // One that shows no input at all has said all that it will.
    if (rawInput === undefined && call.tool.locations) call.described.resolve();
    if (status === 'pending' && !hasInput) return;
    this.#show(call, call.tool);
    call.described.resolve();
    if (status !== 'completed' && status !== 'failed') {
      const snapshot = kind === 'execute' && status === 'in_progress' && hasInput ? textOf(update) : '';
      const shown = printed ?? { text: snapshot, replaces: true };
      if (shown.text)
        this.#options.host.showOutput(update.toolCallId, shown.text, shown.replaces ? 'replace' : undefined);
      return;
    }
    this.#close(call);
    // opencode keeps its plan through a tool, and sends no plan updates.
    const { todos } = asObject(rawInput);
    if (status === 'completed' && Array.isArray(todos)) this.#plan.replace(planMarkdown(todos));
    if (!this.isBusy) this.#options.onPause();
  }

  #show(call: OpenCall, tool: ToolCallUpdate): void {
    if (!call.shown) this.#announce(call, toCall(tool, this.#workspace, this.#options.secrets.redact));
  }

  /** Calls that overlap, with nothing said between them, belong to one response. */
  #announce(call: OpenCall, shown: Call): void {
    const joins = !this.#hasSaid && this.#open.values().some((each) => each.shown);
    call.shown = shown;
    this.callCount += 1;
    if (joins) this.#options.host.conversation.addCall(shown);
    else this.#respond({ invokes: [shown] });
  }

  #close(call: OpenCall): void {
    const { host, secrets } = this.#options;
    if (!this.#open.delete(call.tool.toolCallId)) return;
    this.#ended.add(call.tool.toolCallId);
    call.closed.abort();
    const circumstances = {
      workspace: this.#workspace,
      redact: secrets.redact,
      isCancelled: this.#interrupted.aborted,
    };
    host.conversation.addResult(resultOf(call, circumstances));
  }
}
