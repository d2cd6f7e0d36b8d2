import { textPart } from '../../../protocol/content.ts';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Call, RunStatus } from '../../../protocol/worker-data.ts';
import { ModelError } from '../../model-api/core/failure.ts';
import type { EngineHost, Run, RunResult } from '../engine/engine.ts';
import type { Equipment } from '../equipment/equipment.ts';
import type { Prompts } from '../prompts/load.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { renderSections, type Section } from '../state/snapshot.ts';
import { askModel } from './ask.ts';
import { autoCompactState, ContextKeeper } from './context-keeper.ts';
import { type HistorySource, unsupportedPart } from './history.ts';
import type { Provider } from './provider.ts';
import { REPEAT_WARNING, Repetition } from './repetition.ts';
import { responseOf, type Shortfall, shortfallOf } from './replies.ts';

/** How often in a row the model is asked again for a reply that was empty or cut off. */
const MAX_SECOND_CHANCES = 2;

export type ModelAgent = {
  host: EngineHost;
  provider: Provider;
  prompts: Prompts;
  equipment: Equipment;
  sandbox: SessionSandbox;
};

/** `tokens` is the provider's count for the exchange. */
type Step = { calls: Call[]; shortfall: Shortfall | null; tokens: number | null };

/** One request on a model: ask, run the calls it makes, and ask again until it answers without any. */
export class ModelRun {
  readonly keeper: ContextKeeper;
  readonly #agent: ModelAgent;
  readonly #run: Run;
  readonly #repetition = new Repetition();
  #surroundings: Section[] = [];
  #exchanges = 0;
  #shortfalls = 0;

  constructor(agent: ModelAgent, run: Run) {
    this.#agent = agent;
    this.#run = run;
    this.keeper = new ContextKeeper({ ...agent, run, source: () => this.#source() });
  }

  async finish(): Promise<RunResult> {
    const { equipment } = this.#agent;
    const isCompaction = this.#run.operation === 'compact';
    try {
      this.#surroundings = await equipment.prepare(this.#run);
      if (!isCompaction) return this.#result(await this.#converse());
      await this.keeper.compactAll();
      return this.#result('completed');
    } catch (error) {
      if (this.#run.signal.aborted) return this.#result('cancelled');
      const facts = error instanceof ModelError ? error.facts : undefined;
      const doing = this.keeper.isCompacting ? 'auto_compact' : 'task';
      const failure = {
        stage: facts && facts.fix !== 'budget' ? 'model_request' : 'other',
        operation: isCompaction ? 'compact' : doing,
        can_continue: !this.#stuckPart(),
        cause: facts?.fix,
        key_name: facts?.keyName,
      } as const;
      return { ...this.#result('failed'), error: errorMessage(error), failure };
    }
  }

  #result(status: RunStatus): RunResult {
    return {
      status,
      error: '',
      exchanges: this.#exchanges + this.keeper.exchanges,
      task_exchanges: this.#exchanges,
      compact_exchanges: this.keeper.exchanges,
      auto_compact: autoCompactState(this.#agent.host, this.keeper),
    };
  }

  #source(): HistorySource {
    const { system_prompt, tools, turns } = this.#agent.host.conversation.state;
    return { system: renderSections([...system_prompt.sections, ...this.#surroundings]), tools, turns };
  }

  /** Names a part of the latest input that no request can carry. */
  #stuckPart(): string | undefined {
    const { host, provider } = this.#agent;
    const turn = host.conversation.state.turns.at(-1);
    // A steer's run has gone on with a note in the place of such a part.
    const part = turn && !turn.steered ? unsupportedPart(turn.user_input.content, provider.audience.api) : undefined;
    return part && `${part.type}/${part.modality}`;
  }

  async #converse(): Promise<RunStatus> {
    const stuck = this.#stuckPart();
    if (stuck) throw new ModelError('final', `This API cannot carry a ${stuck} part. Send text, or an image as a URL.`);
    const { max_exchanges, auto_compact_threshold: threshold } = this.#agent.host.settings.worker;

    for (let segment = 1; ; segment += 1) {
      const { calls, shortfall, tokens } = await this.#nextStep();
      this.#shortfalls = shortfall ? this.#shortfalls + 1 : 0;
      if (shortfall) this.#allowAnotherTry(shortfall);
      else if (calls.length > 0) await this.#runCalls(calls);
      else if (this.#run.isSteered) continue;
      else return 'completed';

      const isFull = threshold > 0 && tokens !== null && tokens > threshold;
      if (!isFull && segment < max_exchanges) continue;
      if (threshold === 0) return 'exchange_limit';
      await this.keeper.atThreshold(isFull ? 'token_threshold' : 'exchange_limit', tokens);
      segment = 0;
    }
  }

  /** Gets the model's next response into the conversation, compacting that as need be. */
  async #nextStep(): Promise<Step> {
    const { host, prompts } = this.#agent;
    const { conversation } = host;
    for (;;) {
      await this.#whenWritten();
      await this.keeper.makeRoom();
      await this.#whenWritten();
      if (conversation.state.turns.length === 0)
        conversation.addResumption([textPart(prompts.resume)], this.#run.execution);
      if (this.#run.isSteered) this.#repetition.reset();
      this.#run.takeSteers();
      await this.#whenWritten();
      try {
        return await this.#ask();
      } catch (error) {
        if (!(error instanceof ModelError && error.kind === 'too-long')) throw error;
        await this.keeper.recover(error);
      }
    }
  }

  /** Waits out a full disk. Throws once the run is cancelled. */
  async #whenWritten(): Promise<void> {
    await this.#agent.host.conversation.written(this.#run.signal);
    this.#run.signal.throwIfAborted();
  }

  /** Keeps what had been streamed when a cancel cuts the response short. */
  async #ask(): Promise<Step> {
    const { host, provider } = this.#agent;
    const { conversation } = host;
    const { signal, execution } = this.#run;
    let streamed = { text: '', reasoning: '' };
    const onDelta = (delta: ModelDelta): void => {
      const hasShown = streamed.text !== '' || streamed.reasoning !== '';
      if (delta.reset) streamed = { text: '', reasoning: '' };
      streamed.text += delta.text ?? '';
      streamed.reasoning += delta.reasoning ?? '';
      if (hasShown || !delta.reset) host.stream(delta);
    };
    const answer = await askModel(host, provider, { source: this.#source(), signal, onDelta }).catch((error) => {
      if (signal.aborted && (streamed.text || streamed.reasoning)) {
        const reasoning = streamed.reasoning ? textPart(streamed.reasoning) : undefined;
        conversation.addResponse({ content: [textPart(streamed.text)], reasoning, interrupted: true }, execution);
      }
      throw error;
    });

    const { reply, cost, window } = answer;
    const response = responseOf(answer, provider.audience.origin);
    this.#exchanges += 1;
    this.keeper.noteExchange();
    conversation.addResponse(response, execution, window);
    await conversation.written(signal);
    return {
      calls: response.invokes ?? [],
      shortfall: shortfallOf(reply),
      tokens: cost ? cost.prompt + cost.generated : null,
    };
  }

  #allowAnotherTry({ kind, notice, error }: Shortfall): void {
    if (this.#shortfalls > MAX_SECOND_CHANCES) throw new ModelError('final', error);
    this.#agent.host.emit('model_notice', { kind, message: notice });
  }

  async #runCalls(calls: Call[]): Promise<void> {
    const { host, equipment } = this.#agent;
    const startedAt = Date.now();
    const results = await equipment.runBatch(calls, this.#run);
    const verdict = this.#repetition.observe(results, Date.now() - startedAt);
    const last = results.at(-1);
    if (verdict === 'warn' && last) last.output = { ...last.output, raw: `${last.output.raw}\n\n${REPEAT_WARNING}` };
    host.conversation.addResults(results);
    this.#run.signal.throwIfAborted();
    const repeated = `The model keeps repeating ${[...new Set(calls.map(({ name }) => name))].join(', ')} with the same result`;
    if (verdict === 'warn') host.emit('model_notice', { kind: 'repetition', message: `${repeated}, and was warned.` });
    if (verdict === 'stop') throw new Error(`${repeated}, although it was warned. Tell it what to do instead.`);
  }
}
