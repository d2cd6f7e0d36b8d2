import { addAbortListener } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { type ContentBlock, type PromptResponse, RequestError } from '@agentclientprotocol/sdk';
import type { ModelRetry } from '../../../protocol/extensions.ts';
import { asObject, asString, parseJson } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Outcome } from '../../../protocol/worker-data.ts';
import type { EngineHost, Run } from '../engine/engine.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { SavedTurn } from '../state/snapshot.ts';
import type { Agent } from './agent.ts';
import type { AgentSite } from './call-facts.ts';
import { readAgentCost, toBlock } from './content.ts';
import type { Denial } from './gate.ts';
import { adviceOnRefusedKey, isAboutKey, needsLogin } from './refusals.ts';
import { savedSession, saveSession } from './saved-session.ts';
import { AgentTurn } from './turn.ts';

/** After this long without a word, an agent that does not say when it is done is taken to be. */
const QUIET_MS = 3000;
/** After this long, an open call of an agent that says it is done counts as left running. */
const LEFT_RUNNING_MS = 30_000;
const MAX_DENIAL_NOTES = 10;

export type Ending = Pick<Outcome, 'status' | 'error' | 'failure'>;

export const CANCELLED: Ending = { status: 'cancelled', error: '' };
const COMPLETED: Ending = { status: 'completed', error: '' };

export function failed(error: string, stage: 'model_request' | 'other', can_continue: boolean): Ending {
  return { status: 'failed', error, failure: { stage, operation: 'task', can_continue } };
}

function endingFor({ stopReason }: PromptResponse): Ending {
  switch (stopReason) {
    case 'end_turn':
      return COMPLETED;
    case 'cancelled':
      return CANCELLED;
    case 'max_turn_requests':
      return { status: 'exchange_limit', error: '' };
    case 'max_tokens':
      return failed("The agent reached its model's token limit.", 'model_request', true);
    case 'refusal':
      return failed("The agent's model refused to go on.", 'model_request', false);
    default:
      return failed(`The agent stopped for a reason that is not known: ${stopReason}`, 'other', true);
  }
}

function denialNote(denials: Denial[]): string {
  const lines = denials.slice(-MAX_DENIAL_NOTES).map(({ call, reason }) => {
    const what = asString(asObject(call.arguments).command) || asString(call.extras?.title);
    return `The call ${call.name} ${JSON.stringify(clipBytes(what, 200))} was denied: ${reason}`;
  });
  return lines.length === 0 ? '' : ['[Note from simplex-hub]', ...lines].join('\n');
}

const textBlock = (text: string): ContentBlock => ({ type: 'text', text });

export type ExchangeOptions = {
  host: EngineHost;
  run: Run;
  agent: Agent;
  site: AgentSite;
  secrets: Secrets;
  cancelTimeoutMs: number;
};

/** One run with an agent. It takes several of the agent's turns when a steering message or a denial's reason follows. */
export class AgentExchange {
  readonly turn: AgentTurn;
  readonly #options: ExchangeOptions;
  #denialNotes = 0;
  #isPrompted = false;
  /** The turn under way is being cancelled, to let a steering message in. */
  #isInterrupted = false;
  #steering: Promise<void> = Promise.resolve();
  #patience: Timer | undefined;

  constructor(options: ExchangeOptions) {
    const { agent } = options;
    this.#options = options;
    this.turn = new AgentTurn({
      ...options,
      isPlanning: () => agent.session.mode === 'plan',
      onPause: () => this.#steerIfDue(),
      onFault: (error) => agent.end(error),
    });
  }

  /** `isUnprompted`: the run only records what the agent took up by itself. */
  async run(isUnprompted: boolean, prepare: () => Promise<void>): Promise<Ending> {
    const { agent, run } = this.#options;
    const wasAtWork = agent.relay.isHolding;
    using _listening = agent.relay.attach(this.turn);
    using _cancelling = addAbortListener(run.signal, () => this.#cancelTurn());
    agent.session.onRetry = (retry) => this.#retrying(retry);
    try {
      if (wasAtWork) await this.#follow().then(() => this.turn.settle(readAgentCost(agent.session, agent.profile)));
      let ending = this.#ownFailure() ?? COMPLETED;
      if (!isUnprompted) await prepare();
      let goesOn = !isUnprompted || this.#hasMoreToSay();
      while (goesOn && !run.signal.aborted) {
        ending = await this.#prompt();
        goesOn = (ending.status === 'completed' || this.#isInterrupted) && this.#hasMoreToSay();
      }
      return ending;
    } catch (error) {
      const ending = failed(
        await agent.explain(error),
        error instanceof RequestError ? 'model_request' : 'other',
        true,
      );
      await this.turn.settle(undefined);
      return this.#withCause(ending, needsLogin(error));
    } finally {
      agent.session.onRetry = undefined;
      clearTimeout(this.#patience);
    }
  }

  /** Sends the messages that the agent has not had, and the denials that it has not heard of. */
  async #prompt(): Promise<Ending> {
    const { agent, run, host } = this.#options;
    const unsent = this.#unsent();
    if (typeof unsent === 'string') return failed(unsent, 'other', false);
    const [first = textBlock('Continue.'), ...rest] = unsent;
    // Anything after a slash command would be taken for its arguments.
    const isCommand = first.type === 'text' && first.text.startsWith('/');
    const note = isCommand ? '' : savedSession(host).untold;
    const { length: turns } = host.conversation.state.turns;
    saveSession(host, { sessionId: agent.session.id, turns, ...(note && { untold: '' }) });
    await host.conversation.written(run.signal);
    run.signal.throwIfAborted();
    this.turn.failure = undefined;
    this.#isInterrupted = false;
    this.#isPrompted = true;
    const { callCount } = this.turn;
    const response = await agent
      .prompt([first, ...rest, ...(note ? [textBlock(note)] : [])])
      .finally(() => (this.#isPrompted = false));
    if (this.turn.isHoldingHook) await this.#follow();
    clearTimeout(this.#patience);
    await this.#steering;
    const isPartial = agent.profile?.countsLastRequest && this.turn.callCount > callCount;
    await this.turn.settle(isPartial ? undefined : readAgentCost(response, agent.profile));
    return this.#ownFailure() ?? endingFor(response);
  }

  /** A person's reason for a denial is worth another turn. Any other waits for the next message. */
  #hasMoreToSay(): boolean {
    const { agent, run, host } = this.#options;
    const denials = this.turn.gate.takeUntold();
    if (denials.length > 0) saveSession(host, { untold: denialNote(denials) });
    const isUrgent = denials.some(({ isExplained }) => isExplained || agent.profile?.stopsOnDenial);
    if (!run.signal.aborted) run.takeSteers();
    const isSteered = this.#ownUnsent().length > 0;
    return isSteered || this.#isInterrupted || (isUrgent && this.#denialNotes++ < MAX_DENIAL_NOTES);
  }

  #ownUnsent(): SavedTurn[] {
    const { host, run } = this.#options;
    const waiting = host.conversation.state.turns.slice(savedSession(host).turns);
    return waiting.filter(({ source }) => source?.run_id === run.execution.run_id);
  }

  /** The blocks of the messages that never reached the agent, or why it cannot take them. */
  #unsent(): ContentBlock[] | string {
    const { host, agent } = this.#options;
    const waiting = host.conversation.state.turns.slice(savedSession(host).turns);
    // Of earlier runs, only a continue delivers the last: the person has moved on from the rest.
    const own = this.#ownUnsent();
    const parts = (own.length > 0 ? own : waiting.slice(-1)).flatMap(({ user_input }) => user_input.content);
    const blocks = parts.map((part) => toBlock(part, agent.accepts));
    const refused = parts[blocks.indexOf(null)];
    return refused
      ? `The agent does not take this ${refused.modality} attachment.`
      : blocks.filter((each) => each !== null);
  }

  /** Between two calls, as with the built-in agent. An agent that cannot be steered is stopped, and prompted anew. */
  #steerIfDue(): void {
    const { agent, run, host } = this.#options;
    if (!run.isSteered || !this.#isPrompted || this.#isInterrupted || run.signal.aborted) return;
    if (!agent.takesSteering) {
      this.#isInterrupted = true;
      this.turn.interrupt();
      this.#cancelTurn();
      return;
    }
    this.turn.flush();
    run.takeSteers();
    this.#steering = this.#steering.then(async () => {
      const { length } = host.conversation.state.turns;
      const blocks = this.#unsent();
      if (typeof blocks === 'string' || blocks.length === 0) return;
      if (await agent.steer(blocks)) saveSession(host, { turns: length });
    });
  }

  #cancelTurn(): void {
    const { agent, cancelTimeoutMs } = this.#options;
    agent.cancel();
    clearTimeout(this.#patience);
    this.#patience = setTimeout(() => agent.end(new Error('ignored a cancel, and was ended')), cancelTimeoutMs);
  }

  /** Waits for the end of work that no prompt began, and that therefore no answer ends. */
  async #follow(): Promise<void> {
    const { agent, run } = this.#options;
    const goesOn = (): boolean => {
      const silence = performance.now() - this.turn.lastHeardAt;
      const isBusy = this.turn.isBusy && !run.signal.aborted;
      if (agent.session.isWorking === undefined) return isBusy || silence < QUIET_MS;
      return agent.session.isWorking || this.turn.isHoldingHook || (isBusy && silence < LEFT_RUNNING_MS);
    };
    while (agent.alive && goesOn()) await delay(50);
    if (!agent.alive) throw agent.ending;
  }

  #ownFailure(): Ending | undefined {
    const { failure } = this.turn;
    if (failure === undefined) return undefined;
    const reason =
      asString(asObject(asObject(parseJson(failure)).error).message) || failure.trim() || 'it gave no reason';
    const error = this.#options.secrets.redact(`The agent's model failed: ${reason}`);
    return this.#withCause(failed(error, 'model_request', true), false);
  }

  /** A login can be renewed after one refusal. After more, the agent would only go on trying for minutes. */
  #retrying({ isKeyRefused, ...retry }: ModelRetry & { isKeyRefused: boolean }): void {
    this.#options.host.emit('model_retry', retry);
    if (!isKeyRefused || retry.attempt < 2) return;
    this.turn.failure = retry.message;
    this.#cancelTurn();
  }

  #withCause(ending: Ending, wantsLogin: boolean): Ending {
    const { failure, error } = ending;
    const { profile, keyName: key_name } = this.#options.agent;
    const isKey = wantsLogin || (failure?.stage === 'model_request' && isAboutKey(error));
    if (!failure || !isKey) return ending;
    const advice = profile && !error.includes('needs a login') ? `\n${adviceOnRefusedKey(profile, key_name)}` : '';
    return { ...ending, error: error + advice, failure: { ...failure, cause: 'key', key_name } };
  }
}
