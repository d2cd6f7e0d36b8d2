import type { CallFacts } from '../../../protocol/confinement.ts';
import type { RunOperation, WorkerMode } from '../../../protocol/content.ts';
import type { SteerSignal } from '../../../protocol/extensions.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { MCP_SERVER_TOOL } from '../../../protocol/mcp.ts';
import {
  QUESTION_TOOL,
  type QuestionOutcome,
  type UserQuestion,
  userQuestionsSchema,
} from '../../../protocol/questions.ts';
import type { Call, Execution } from '../../../protocol/worker-data.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { WorkerConversation } from '../state/conversation.ts';
import { askHub, askPerson, type CallVerdict, type RunCaller } from '../wire/confirm.ts';
import type { EventLink } from '../wire/event-link.ts';
import { SpareSocket } from '../wire/exchange.ts';
import { check } from '../wire/inputs.ts';
import { callHub } from '../wire/remote.ts';
import type { AskOptions, Run } from './engine.ts';
import { InputQueue } from './input-queue.ts';

export type RunSurroundings = {
  settings: WorkerSettings;
  conversation: WorkerConversation;
  link: EventLink;
  sessionId: string;
  /** Every request that the conversation has taken. */
  admitted: Set<string>;
  stopping: AbortSignal;
};

/** The worker's side of one run: how it is cancelled, steered and confirmed. */
export class ActiveRun implements Run {
  readonly operation: RunOperation;
  readonly execution: Execution;
  readonly signal: AbortSignal;
  readonly isConfined: boolean;
  readonly #around: RunSurroundings;
  readonly #mode: WorkerMode;
  readonly #caller: RunCaller;
  readonly #cancel = new AbortController();
  readonly #spare = new SpareSocket();
  readonly #steers: InputQueue<SteerSignal>;

  constructor(
    around: RunSurroundings,
    request: Pick<Run, 'operation' | 'execution' | 'isConfined'> & { mode: WorkerMode },
  ) {
    const { worker_id, run_id } = request.execution;
    this.operation = request.operation;
    this.execution = request.execution;
    this.signal = this.#cancel.signal;
    this.isConfined = request.isConfined;
    this.#around = around;
    this.#mode = request.mode;
    this.#caller = { worker_id, session_id: around.sessionId, run_id };
    this.#steers = new InputQueue(around.settings.client.payload_capacity);
  }

  get isSteered(): boolean {
    return !this.#steers.isEmpty;
  }

  cancel(): void {
    this.#cancel.abort();
  }

  /** One that finds no room is dropped like one that came too late, and the hub sends it again after the run. */
  steer(steer: SteerSignal, bytes: number): void {
    const { request_id } = steer;
    const isKnown = this.#around.admitted.has(request_id) || this.#steers.has((each) => each.request_id === request_id);
    if (!isKnown) this.#steers.add(steer, bytes);
  }

  unsteer(requestId: string): void {
    this.#steers.remove(({ request_id }) => request_id === requestId);
  }

  takeSteers(): void {
    for (let steer = this.#steers.take(); steer; steer = this.#steers.take()) {
      this.#around.admitted.add(steer.request_id);
      this.#around.conversation.addSteer(steer.content, { ...this.execution, request_id: steer.request_id });
    }
  }

  confirm(call: Call, withdrawn = this.signal, facts?: CallFacts): Promise<CallVerdict> {
    return this.confirmApart(call, AbortSignal.any([this.signal, withdrawn]), facts);
  }

  async confirmApart(call: Call, signal: AbortSignal, facts?: CallFacts): Promise<CallVerdict> {
    const { settings, conversation, link } = this.#around;
    await conversation.written(signal);
    if (signal.aborted) return { decision: 'cancelled' };
    // A routine call is the hub's to refuse, and a repository's server a person's to trust, whatever the mode.
    switch (facts?.routine || call.name === MCP_SERVER_TOOL ? 'ask' : this.#mode) {
      case 'approve':
        return { decision: 'approved', access: 'full' };
      case 'deny':
        return { decision: 'denied', reason: 'the mode is deny' };
      case 'ask': {
        const asking = { settings: settings.security.confirmation, link, caller: this.#caller, call, signal };
        return askHub({ ...asking, facts, spare: this.#spare });
      }
    }
  }

  async ask(given: UserQuestion[], options: AskOptions = {}): Promise<QuestionOutcome> {
    const { settings, conversation, link } = this.#around;
    const questions = check(userQuestionsSchema, given);
    const signal = AbortSignal.any([this.signal, options.signal ?? this.signal]);
    const id = options.callId ?? `questions-${crypto.randomUUID()}`;
    const call = { id, name: QUESTION_TOOL, arguments: { questions: given } };
    await conversation.written(signal);
    return askPerson({ settings: settings.security.confirmation, link, caller: this.#caller, call, signal }, questions);
  }

  callHub(route: string, input: JsonObject): Promise<JsonObject> {
    const { settings, stopping } = this.#around;
    return callHub({ settings: settings.hub_remote_call, caller: this.#caller, route, input, signal: stopping });
  }
}
