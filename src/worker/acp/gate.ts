import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { RequestPermissionOutcome, RequestPermissionRequest, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { asObject } from '../../../protocol/json.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { Run } from '../engine/engine.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import { type AgentSite, agentCallFacts } from './call-facts.ts';
import { asked, inputOf, isAltered, toQuestion } from './calls.ts';
import type { OpenCall } from './open-call.ts';

/** opencode may ask about a call just before it sends that call's arguments. */
const ARGUMENTS_WAIT_MS = 500;
const CANCELLED = { outcome: 'cancelled' } as const;
const RUN_CANCELLED = 'the run was cancelled';

export type Denial = { call: Call; reason: string; isExplained?: boolean };

/** The turn's side of the gate. */
export type CallRecord = {
  all(): OpenCall[];
  /** Finds the call, or begins one. */
  track(toolCallId: string): OpenCall;
  show(call: OpenCall, tool: ToolCallUpdate): void;
  /** Gives it its result now, since the agent may never report one. */
  refuse(call: OpenCall): void;
};

export type GateOptions = {
  run: Run;
  site: AgentSite;
  secrets: Secrets;
  calls: CallRecord;
  isPlanning(): boolean;
  /** Aborts when the agent's turn is being cancelled. */
  interruption(): AbortSignal;
};

/** Puts an agent's calls to the hub, whether the agent or its hook asks. */
export class CallGate {
  readonly #options: GateOptions;
  readonly #workspace: string;
  #untold: Denial[] = [];

  constructor(options: GateOptions) {
    this.#options = options;
    this.#workspace = options.site.sandbox.workspace;
  }

  /** The denials whose reasons the agent could not be given with the answer. */
  takeUntold(): Denial[] {
    return this.#untold.splice(0);
  }

  /** "Always" is never chosen: the agent would stop asking, and the hub's rules and audit would miss those calls. */
  async permission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionOutcome> {
    const { calls } = this.#options;
    const { toolCall, options } = request;
    const [allow, reject] = ['allow_once', 'reject_once'].map((kind) => options.find((each) => each.kind === kind));
    const awaitsArguments = calls.all().some(({ tool }) => tool.toolCallId === toolCall.toolCallId);
    const call = calls.track(toolCall.toolCallId);
    if (!awaitsArguments) call.change(toolCall);
    if (allow && this.#wasClearedByHook(call, toolCall)) return { outcome: 'selected', optionId: allow.optionId };
    const signal = this.#signalFor(call, withdrawn);
    call.standing = { state: 'waiting' };
    call.noteDiffs(toolCall);
    if (awaitsArguments && !call.shown) await Promise.race([call.described.promise, delay(ARGUMENTS_WAIT_MS)]);
    if (signal.aborted) return CANCELLED;
    calls.show(call, { ...asked(call.tool, toolCall), kind: call.tool.kind ?? toolCall.kind });

    if (allow) await this.#confirm(call, toolCall, signal);
    else call.standing = { state: 'denied', reason: 'the agent offered no way to allow it just once' };
    const { standing, shown } = call as OpenCall;
    if (signal.aborted || standing.state === 'waiting') return CANCELLED;
    if (standing.state === 'denied' && shown) this.#untold.push({ ...standing, call: shown });
    const chosen = standing.state === 'cleared' ? allow : reject;
    return chosen ? { outcome: 'selected', optionId: chosen.optionId } : CANCELLED;
  }

  async hook(given: ToolCallUpdate, withdrawn: AbortSignal): Promise<string | null> {
    const { calls } = this.#options;
    const call = given.toolCallId ? calls.track(given.toolCallId) : await this.#callRunning(given);
    const { toolCallId } = call.tool;
    if (!given.toolCallId && call.standing.state === 'cleared') {
      call.standing = { ...call.standing, byHook: true };
      return null;
    }
    if (given.toolCallId || !call.shown) call.pin({ ...given, toolCallId });
    call.standing = { state: 'waiting' };
    calls.show(call, call.tool);
    await this.#confirm(call, call.tool, this.#signalFor(call, withdrawn));
    const { standing } = call as OpenCall;
    if (standing.state === 'cleared') standing.byHook = true;
    if (standing.state === 'denied') calls.refuse(call);
    if (standing.state === 'cleared') return null;
    return standing.state === 'denied' ? standing.reason : RUN_CANCELLED;
  }

  #signalFor(call: OpenCall, withdrawn: AbortSignal): AbortSignal {
    return AbortSignal.any([this.#options.interruption(), withdrawn, call.closed.signal]);
  }

  /** For a hook that knows only the command. One approval lets it start once. */
  async #callRunning({ rawInput }: ToolCallUpdate): Promise<OpenCall> {
    const { calls } = this.#options;
    const isIt = ({ tool, standing }: OpenCall): boolean =>
      asObject(tool.rawInput).command === asObject(rawInput).command &&
      (standing.state === 'unasked' || (standing.state === 'cleared' && !standing.byHook));
    const find = (): OpenCall | undefined => {
      const fitting = calls.all().filter(isIt);
      return fitting.find(({ standing }) => standing.state === 'cleared') ?? fitting[0];
    };
    for (const deadline = Date.now() + ARGUMENTS_WAIT_MS; !find() && Date.now() < deadline; ) await delay(10);
    return find() ?? calls.track(`shell-${crypto.randomUUID()}`);
  }

  /** The agent may have filled in defaults since. Any other change, as by a hook of the user's, is asked about anew. */
  #wasClearedByHook({ standing, tool }: OpenCall, request: ToolCallUpdate): boolean {
    if (standing.state !== 'cleared' || !standing.byHook) return false;
    const approved = inputOf(tool, this.#workspace);
    const isSame = ([name, value]: [string, unknown]): boolean => isDeepStrictEqual(value, approved[name] ?? false);
    return Object.entries(inputOf(request, this.#workspace)).every(isSame);
  }

  /** An approval holds for the arguments that were shown. If the agent changed them meanwhile, it is asked anew. */
  async #confirm(call: OpenCall, request: ToolCallUpdate, signal: AbortSignal): Promise<void> {
    const questionOf = (tool: ToolCallUpdate): Call => toQuestion(tool, this.#workspace, this.#options.secrets.redact);
    let question = questionOf(asked(call.tool, request));
    for (;;) {
      const before = call.tool;
      const verdict = await this.#verdictOn(question, signal);
      if (verdict.decision === 'denied') call.standing = { ...verdict, state: 'denied' };
      if (verdict.decision !== 'approved') return;
      const next = questionOf({ ...asked(request, call.tool), kind: request.kind ?? call.tool.kind });
      if (!isAltered(before, call.tool) || isDeepStrictEqual(next.arguments, question.arguments)) break;
      question = next;
    }
    call.standing = { state: 'cleared', question, byHook: false };
  }

  async #verdictOn(question: Call, signal: AbortSignal): Promise<CallVerdict> {
    const { run, site, isPlanning } = this.#options;
    const facts = agentCallFacts(question, site);
    // Making an agent ask lifts its own ban on edits, which in Auto mode nobody would then see.
    if (isPlanning() && toolNamed(question.name)?.kind === 'edit' && facts.paths.some((path) => path.in_workspace)) {
      return { decision: 'denied', reason: 'plan mode changes no file of the workspace' };
    }
    return run.confirm({ ...question, security: 'require_confirm' }, signal, facts);
  }
}
