import { errorMessage } from '../../../protocol/text.ts';
import { formatToolText } from '../../../protocol/tool-text.ts';
import type { AutoCompactState, Call, ToolResult } from '../../../protocol/worker-data.ts';
import { ModelError } from '../../model-api/core/failure.ts';
import type { EngineHost, Run } from '../engine/engine.ts';
import type { Prompts } from '../prompts/load.ts';
import { failedResult, textResult, toolMessage } from '../state/results.ts';
import type { SavedTurn } from '../state/snapshot.ts';
import type { AutomaticCompaction } from '../wire/events.ts';
import { compact } from './compaction.ts';
import { tokensOf, tokensOfTurns } from './context-size.ts';
import type { HistorySource } from './history.ts';
import type { Provider } from './provider.ts';

/** The rest of the window is left for the response, and for the error in an estimate. */
const FULL_SHARE = 0.8;
/** A summary of less than this share of the window would free nothing worth its cost. */
const WORTHWHILE_SHARE = 0.1;
/** From this size on, a server is asked for a window that nothing else knows. */
const ASK_FROM_TOKENS = 8192;
/** How often in a row one exchange may fill the context again. Beyond that, a run would only pay for summaries. */
const MAX_REFILLS = 3;

type Reason = 'token_threshold' | 'exchange_limit' | 'context_window' | 'context_overflow';

export type KeeperOptions = {
  host: EngineHost;
  provider: Provider;
  prompts: Prompts;
  run: Run;
  /** The conversation as the next request would send it. */
  source(): HistorySource;
};

/** All but the newest run's messages that the model has yet to answer, which it must get word for word. */
function settledTurns(turns: SavedTurn[]): SavedTurn[] {
  const runId = turns.at(-1)?.source.run_id;
  const last = turns.findLastIndex((turn) => turn.agent_loop_step.length > 0 || turn.source.run_id !== runId);
  return turns.slice(0, last + 1);
}

/** Keeps one run's conversation within the model's window. */
export class ContextKeeper {
  readonly counts = { attempts: 0, succeeded: 0 };
  exchanges = 0;
  /** Set while an automatic compaction is under way, and after one has failed the run. */
  isCompacting = false;
  /** The task's exchanges since the run began or was last compacted. */
  #segment = 0;
  #atThreshold = 0;
  #refills = 0;
  #hasFailedEarly = false;

  constructor(private readonly options: KeeperOptions) {}

  get #isOn(): boolean {
    return this.options.host.settings.worker.auto_compact;
  }

  get #isGoingRound(): boolean {
    return this.#refills >= MAX_REFILLS;
  }

  noteExchange(): void {
    this.#segment += 1;
    if (this.#segment > 1) this.#refills = 0;
  }

  /** For a request of the operation `compact`. */
  compactAll(): Promise<void> {
    const { prompts, source } = this.options;
    return this.#compact({ ...source(), closing: prompts.compact }, false);
  }

  /** Before a request. If this fails, the request may still fit, so the run goes on. */
  async makeRoom(): Promise<void> {
    const { provider, run, source } = this.options;
    const now = source();
    const settled = settledTurns(now.turns);
    if (!this.#isOn || this.#hasFailedEarly || this.#isGoingRound || settled.length === 0) return;
    const tokens = tokensOf(now);
    const window = await provider.facts.window(tokens >= ASK_FROM_TOKENS, run.signal);
    if (!window || tokens < window * FULL_SHARE || tokensOfTurns(settled) < window * WORTHWHILE_SHARE) return;
    try {
      await this.#automatic('context_window', tokens);
    } catch (error) {
      if (run.signal.aborted || (error instanceof ModelError && error.facts.fix)) throw error;
      this.#hasFailedEarly = true;
      this.isCompacting = false;
    }
  }

  /** After the provider has refused the conversation as too long. Throws if a summary cannot help. */
  async recover(overflow: ModelError): Promise<void> {
    const now = this.options.source();
    const withAdvice = (advice: string): ModelError => new ModelError('final', `${overflow.message} ${advice}`);
    if (!this.#isOn) throw withAdvice('The conversation is too long for this model: compact it and continue.');
    if (settledTurns(now.turns).length === 0) {
      throw withAdvice(
        'There is nothing left to compact: send a shorter message, or use a model with a larger window.',
      );
    }
    if (this.#isGoingRound) {
      throw withAdvice(
        'Each step fills the context again: ask for smaller steps, or use a model with a larger window.',
      );
    }
    await this.#automatic('context_overflow', tokensOf(now)).catch((error) => {
      throw error instanceof ModelError ? error : withAdvice(`Compacting did not help. ${errorMessage(error)}`);
    });
  }

  /** For the limits that the worker's file sets. */
  async atThreshold(reason: 'token_threshold' | 'exchange_limit', tokens: number | null): Promise<void> {
    const { max_auto_compactions: limit } = this.options.host.settings.worker;
    this.isCompacting = true;
    if (this.#atThreshold > 0 && this.#segment === 1) {
      throw new Error(
        'auto_compact_too_frequent: compaction is due again after one exchange. Raise worker.auto_compact_threshold.',
      );
    }
    if (this.#atThreshold >= limit) {
      throw new Error(`auto_compact_limit: this request has used its ${limit} compactions. Continue to go on.`);
    }
    this.#atThreshold += 1;
    await this.#automatic(reason, tokens);
  }

  #compact(source: Required<HistorySource>, isOverfull: boolean, marks?: AutomaticCompaction): Promise<void> {
    const { host, provider, run } = this.options;
    const onExchange = (): void => {
      this.exchanges += 1;
    };
    return compact({
      host,
      provider,
      signal: run.signal,
      runId: run.execution.run_id,
      source,
      isOverfull,
      marks,
      onExchange,
    });
  }

  /** The hub sees it as a call that no response proposed. The model never sees it. */
  async #automatic(reason: Reason, tokens: number | null): Promise<void> {
    const { host, prompts, run, source } = this.options;
    const { succeeded, limit, threshold } = autoCompactState(host, this);
    this.isCompacting = true;
    const cycle = ++this.counts.attempts;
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
        segment_exchanges: this.#segment,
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
      const now = source();
      const settled = { ...now, turns: settledTurns(now.turns), closing: prompts.autoCompact };
      await this.#compact(settled, reason === 'context_overflow', { origin: 'automatic', cycle, call_id: call.id });
    } catch (error) {
      if (run.signal.aborted) report('cancelled');
      else report('failed', failedResult(call, 'auto_compact', errorMessage(error)));
      throw error;
    }
    this.counts.succeeded += 1;
    this.#refills += this.#segment === 1 ? 1 : 0;
    this.#segment = 0;
    report('completed');
    this.isCompacting = false;
  }
}

/** The counts are those of the latest request. */
export function autoCompactState({ settings }: EngineHost, keeper: ContextKeeper | undefined): AutoCompactState {
  const { max_auto_compactions: limit, auto_compact_threshold: threshold } = settings.worker;
  return { attempts: 0, succeeded: 0, ...keeper?.counts, limit, threshold };
}
