import { addAbortListener } from 'node:events';
import { type ContentBlock, type PromptResponse, RequestError } from '@agentclientprotocol/sdk';
import { asObject, asString } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { OptionCategory } from '../../../protocol/worker-data.ts';
import type { Engine, EngineHost, ModelChoices, Run, RunResult } from '../engine/engine.ts';
import { type AgentSettings, agentSchema } from '../settings/schema.ts';
import { agentSecrets } from '../settings/secrets.ts';
import { Agent } from './agent.ts';
import { readAgentCost, toBlock } from './content.ts';
import { AgentTurn } from './turn.ts';

type Ending = Omit<RunResult, 'exchanges'>;

const CANCELLED: Ending = { status: 'cancelled', error: '' };

function failed(error: string, stage: 'model_request' | 'other', can_continue: boolean): Ending {
  return { status: 'failed', error, failure: { stage, operation: 'task', can_continue } };
}

function endingFor({ stopReason }: PromptResponse): Ending {
  switch (stopReason) {
    case 'end_turn':
      return { status: 'completed', error: '' };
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

/** The engine that runs another agent, over the Agent Client Protocol. One that ends is started again by the next run. */
export class AcpEngine implements Engine {
  readonly capabilities = [];
  readonly #host: EngineHost;
  readonly #settings: AgentSettings;
  readonly secrets = agentSecrets(process.env);
  /** What the operator chose. A new process of the agent is told again. */
  readonly #chosen = new Map<string, string>();
  /** Told with the next run, where a person will look. */
  readonly #warnings = new Set<string>();
  #agent: Agent | undefined;

  constructor(host: EngineHost) {
    this.#host = host;
    this.#settings = host.settings.file.read(agentSchema).acp;
  }

  async start(): Promise<void> {
    const agent = await this.#launch(this.#host.stopping);
    const { model } = this.#settings;
    if (!model) return;
    const offered = agent.choices.find(({ name }) => name === 'model')?.options;
    if (!offered) this.#warnings.add(`The agent offers no choice of model, so it uses its own instead of "${model}".`);
    else if (offered.includes(model)) this.#chosen.set('model', model);
    else throw new Error(`The agent has no model "${model}". It offers: ${offered.join(', ')}`);
  }

  status(): ReturnType<Engine['status']> {
    return {};
  }

  keepAwake(): string | null {
    const agent = this.#agent;
    if (!agent?.alive) return null;
    const remembers = agent.sessionId === this.#saved.sessionId;
    if (remembers && !agent.canReopen) return 'the agent cannot load its session again';
    return agent.hasStartedProcesses ? 'a process that the agent started is still running' : null;
  }

  modelOptions(): OptionCategory {
    const choices = this.#agent?.choices ?? [];
    return {
      available: choices.map(({ name, options }) => ({ name, options })),
      current: Object.fromEntries(choices.map(({ name, current }) => [name, this.#chosen.get(name) ?? current])),
    };
  }

  choose(choices: ModelChoices): void {
    for (const [name, value] of Object.entries(choices)) this.#chosen.set(name, String(value));
  }

  async run(run: Run): Promise<RunResult> {
    const ending = await this.#attempt(run).catch((error) => failed(errorMessage(error), 'other', true));
    const exchanges = this.#host.conversation.state.loop?.completed_exchanges ?? 0;
    return { ...(run.signal.aborted ? CANCELLED : ending), context: ending.context, exchanges };
  }

  async close(): Promise<void> {
    await this.#agent?.end();
  }

  /** The agent's session, and how many of the conversation's turns were sent to it. */
  get #saved(): { sessionId: string; turns: number } {
    const { session_id, turns } = asObject(this.#host.conversation.state.extras.acp);
    return { sessionId: asString(session_id), turns: Number(turns) || 0 };
  }

  async #launch(signal: AbortSignal): Promise<Agent> {
    const { command, start_timeout_ms: patience } = this.#settings;
    await this.#agent?.end();
    signal.throwIfAborted();
    const agent = new Agent(command, this.#host.settings.paths.workspace, this.secrets);
    this.#agent = agent;
    const silence = `did not open a session within ${patience} ms. Is that the command for its ACP mode?`;
    const timer = setTimeout(() => agent.end(new Error(silence)), patience);
    using _ = addAbortListener(signal, () => agent.end());
    try {
      const lost = await agent.open(this.#saved.sessionId);
      if (lost) this.#warnings.add(`The agent does not remember the conversation so far: ${lost}.`);
      return agent;
    } catch (error) {
      await agent.end();
      throw new Error(await agent.explain(error));
    } finally {
      clearTimeout(timer);
    }
  }

  async #attempt(run: Run): Promise<Ending> {
    const { conversation, emit } = this.#host;
    const agent = this.#agent?.alive ? this.#agent : await this.#launch(run.signal);
    for (const message of this.#warnings) emit('error', { message: this.secrets.redact(message) });
    this.#warnings.clear();

    // A continue delivers a message that never reached the agent.
    const { turns } = conversation.state;
    const parts = turns.length === this.#saved.turns ? [] : (turns.at(-1)?.user_input.content ?? []);
    const prompt: ContentBlock[] = parts.length > 0 ? [] : [{ type: 'text', text: 'Continue.' }];
    for (const part of parts) {
      const block = toBlock(part, agent.accepts);
      if (!block) return failed(`The agent does not take this ${part.modality} attachment.`, 'other', false);
      prompt.push(block);
    }
    return this.#converse(agent, run, prompt);
  }

  async #converse(agent: Agent, run: Run, prompt: ContentBlock[]): Promise<Ending> {
    const { conversation } = this.#host;
    const turn = new AgentTurn({ host: this.#host, run, secrets: this.secrets, onFault: (error) => agent.end(error) });
    let patience: Timer | undefined;
    const cancelling = addAbortListener(run.signal, () => {
      agent.cancel();
      patience = setTimeout(() => agent.end(), this.#settings.cancel_timeout_ms);
    });
    let response: PromptResponse | undefined;
    let ending: Ending;
    try {
      await this.#applyChoices(agent);
      run.signal.throwIfAborted();
      conversation.keep('acp', { session_id: agent.sessionId, turns: conversation.state.turns.length });
      await conversation.written(run.signal);
      run.signal.throwIfAborted();
      response = await agent.prompt(prompt, turn);
      ending = endingFor(response);
    } catch (error) {
      ending = failed(await agent.explain(error), error instanceof RequestError ? 'model_request' : 'other', true);
    } finally {
      cancelling[Symbol.dispose]();
      clearTimeout(patience);
    }
    await turn.finish(response && readAgentCost(response));
    return { ...ending, context: turn.context };
  }

  /** The model goes first, since it decides which other choices there are. */
  async #applyChoices(agent: Agent): Promise<void> {
    for (const name of new Set(['model', ...this.#chosen.keys()])) {
      const value = this.#chosen.get(name) ?? '';
      const choice = agent.choices.find((each) => each.name === name);
      if (!choice?.options.includes(value)) this.#chosen.delete(name);
      else if (choice.current !== value) await agent.choose(choice, value);
    }
  }
}
