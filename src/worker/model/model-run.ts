import { textPart } from '../../../protocol/content.ts';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import type { AutoCompactState, Call, RunStatus, ToolResult } from '../../../protocol/worker-data.ts';
import type { EngineHost, Run, RunResult } from '../engine/engine.ts';
import type { Prompts } from '../prompts/load.ts';
import { describeSurroundings } from '../prompts/surroundings.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { failedResult, textResult, toolMessage } from '../state/results.ts';
import { type Response, renderSections } from '../state/snapshot.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { AutomaticCompaction } from '../wire/events.ts';
import { compact } from './compaction.ts';
import { ModelError } from './failure.ts';
import { toMessages, unsupportedPart } from './messages.ts';
import type { Provider } from './provider.ts';

export type ModelAgent = {
  host: EngineHost;
  provider: Provider;
  prompts: Prompts;
  toolbox: Toolbox;
  sandbox: SessionSandbox;
};

/** One request on a model: ask, run the calls it makes, and ask again until it answers without any. */
export class ModelRun {
  readonly compactions = { attempts: 0, succeeded: 0 };
  readonly #agent: ModelAgent;
  readonly #run: Run;
  readonly #exchanges = { task: 0, compact: 0 };
  #doing: 'task' | 'compact' | 'auto_compact';

  constructor(agent: ModelAgent, run: Run) {
    this.#agent = agent;
    this.#run = run;
    this.#doing = run.operation === 'compact' ? 'compact' : 'task';
  }

  async finish(): Promise<RunResult> {
    try {
      if (this.#doing === 'task') return this.#result(await this.#converse());
      await this.#compact(this.#agent.prompts.compact);
      return this.#result('completed');
    } catch (error) {
      if (this.#run.signal.aborted) return this.#result('cancelled');
      const stage = error instanceof ModelError ? 'model_request' : 'other';
      const failure = { stage, operation: this.#doing, can_continue: !this.#stuckPart() } as const;
      return { ...this.#result('failed'), error: errorMessage(error), failure };
    }
  }

  #result(status: RunStatus): RunResult {
    const { task, compact } = this.#exchanges;
    return {
      status,
      error: '',
      exchanges: task + compact,
      task_exchanges: task,
      compact_exchanges: compact,
      auto_compact: autoCompactState(this.#agent.host, this),
    };
  }

  /** Names a part of the latest input that no request can carry. */
  #stuckPart(): string | undefined {
    const turn = this.#agent.host.conversation.state.turns.at(-1);
    // A steer's run has gone on with a note in the place of such a part.
    const part = turn && !turn.steered ? unsupportedPart(turn.user_input.content) : undefined;
    return part && `${part.type}/${part.modality}`;
  }

  async #converse(): Promise<RunStatus> {
    const { host, prompts, toolbox, sandbox } = this.#agent;
    const { conversation, settings } = host;
    const { signal, execution } = this.#run;
    const stuck = this.#stuckPart();
    if (stuck) {
      throw new ModelError('final', `Chat completions cannot carry a ${stuck} part. Send text, or an image as a URL.`);
    }
    const surroundings = await describeSurroundings(settings, sandbox.policy());
    const { max_exchanges, auto_compact_threshold: threshold } = settings.worker;

    for (let segment = 1; ; segment += 1) {
      await this.#whenWritten();
      if (conversation.state.turns.length === 0) conversation.addResumption([textPart(prompts.resume)], execution);
      this.#run.takeSteers();
      await this.#whenWritten();
      const response = await this.#ask(renderSections([...conversation.state.system_prompt.sections, ...surroundings]));
      this.#exchanges.task += 1;
      conversation.addResponse(response, execution);
      await conversation.written(signal);
      if (!response.invokes && this.#run.isSteered) continue;
      if (!response.invokes) return 'completed';
      conversation.addResults(await toolbox.runBatch(response.invokes, this.#run));
      signal.throwIfAborted();

      const tokens = response.cost ? response.cost.prompt + response.cost.generated : null;
      const full = threshold > 0 && tokens !== null && tokens > threshold;
      if (!full && segment < max_exchanges) continue;
      if (threshold === 0) return 'exchange_limit';
      await this.#autoCompact(full ? 'token_threshold' : 'exchange_limit', segment, tokens);
      segment = 0;
    }
  }

  /** Waits out a full disk. Throws once the run is cancelled. */
  async #whenWritten(): Promise<void> {
    await this.#agent.host.conversation.written(this.#run.signal);
    this.#run.signal.throwIfAborted();
  }

  /** Keeps what had been streamed when a cancel cuts the response short. */
  async #ask(system: string): Promise<Response> {
    const { host, provider } = this.#agent;
    const { signal, execution } = this.#run;
    const { turns, tools } = host.conversation.state;
    const messages = toMessages({ system, turns, needsReasoning: provider.needsReasoning });
    let streamed = { text: '', reasoning: '' };
    const onDelta = (delta: ModelDelta): void => {
      if (delta.reset) streamed = { text: '', reasoning: '' };
      streamed.text += delta.text ?? '';
      streamed.reasoning += delta.reasoning ?? '';
      host.stream(delta);
    };
    try {
      return await provider.complete({ messages, tools, signal, onDelta });
    } catch (error) {
      if (signal.aborted && (streamed.text || streamed.reasoning)) {
        const reasoning = streamed.reasoning ? textPart(streamed.reasoning) : undefined;
        host.conversation.addResponse({ content: [textPart(streamed.text)], reasoning, interrupted: true }, execution);
      }
      throw error;
    }
  }

  #compact(prompt: string, marks?: AutomaticCompaction): Promise<void> {
    const { host, provider } = this.#agent;
    return compact({ host, provider, run: this.#run, prompt, marks, onExchange: () => (this.#exchanges.compact += 1) });
  }

  /** The hub sees it as a call that no response proposed. The model never sees it. */
  async #autoCompact(reason: string, segment: number, tokens: number | null): Promise<void> {
    const { host, prompts } = this.#agent;
    const { attempts, succeeded, limit, threshold } = autoCompactState(host, this);
    this.#doing = 'auto_compact';
    if (succeeded > 0 && segment === 1) {
      throw new Error(
        'auto_compact_too_frequent: compaction is due again after one exchange. Raise worker.auto_compact_threshold.',
      );
    }
    if (attempts >= limit) {
      throw new Error(`auto_compact_limit: this request has used its ${limit} compactions. Continue to go on.`);
    }

    const cycle = ++this.compactions.attempts;
    const call: Call = {
      id: `host-auto-compact-${crypto.randomUUID()}`,
      name: 'auto_compact',
      type: 'serial_write',
      security: 'trusted',
      extras: { origin: 'worker', operation: 'auto_compact' },
      arguments: {
        reason,
        threshold,
        max_exchanges: host.settings.worker.max_exchanges,
        segment_exchanges: segment,
        last_exchange_tokens: tokens,
        cycle,
        succeeded,
        limit,
      },
    };
    const report = (status: string, result?: ToolResult): void => {
      const { extras, ...rest } = result ?? textResult(call, formatToolText({ fields: { status, cycle } }));
      host.emit('tool_results', [toolMessage({ ...rest, extras: { ...extras, status } })]);
    };
    host.emit('tool_calls', [call]);
    try {
      await this.#compact(prompts.autoCompact, { origin: 'automatic', cycle, call_id: call.id });
    } catch (error) {
      if (this.#run.signal.aborted) report('cancelled');
      else report('failed', failedResult(call, 'auto_compact', errorMessage(error)));
      throw error;
    }
    this.compactions.succeeded += 1;
    report('completed');
    this.#doing = 'task';
  }
}

/** The counts are those of the latest request. */
export function autoCompactState({ settings }: EngineHost, run: ModelRun | null): AutoCompactState {
  const { max_auto_compactions: limit, auto_compact_threshold: threshold } = settings.worker;
  return { attempts: 0, succeeded: 0, ...run?.compactions, limit, threshold };
}
