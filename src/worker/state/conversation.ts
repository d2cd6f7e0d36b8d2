import type { InputPart } from '../../../protocol/content.ts';
import type { Call, Execution, RunStatus, ToolResult } from '../../../protocol/worker-data.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { SaveBoundary } from '../wire/events.ts';
import type { Outbox } from '../wire/outbox.ts';
import { applyChange, type ConversationChange, currentSteps, openCalls } from './changes.ts';
import { answerSource } from './pages.ts';
import { type ConversationThread, SUMMARY_SECTION } from './past-conversations.ts';
import { failedResult, toolMessage } from './results.ts';
import type { SessionStore } from './session-store.ts';
import {
  emptySnapshot,
  type Response,
  type SavedState,
  type SavedStep,
  type SavedTurn,
  type Section,
} from './snapshot.ts';

const UNKNOWN_OUTCOME =
  'the worker stopped before it recorded a result, so the outcome is unknown. The call may have run in whole, ' +
  'in part or not at all, and was not repeated';

/**
 * The session's state. Each change is one method, which commits it together with the events that report it, in the
 * protocol's order, so an engine only says what happened. A failure to write stops the worker, and so aborts the run.
 */
export class WorkerConversation {
  readonly state: SavedState;
  /** Rises with every change that history pages would show. */
  revision = 0;
  readonly #saves: WorkerSettings['persistence']['save'];
  readonly #store: SessionStore | null;
  readonly #outbox: Outbox;
  /** Whether the snapshot on disk is one that this process's changes follow from. */
  #based = false;
  #changedSinceSave = false;

  /** `store` is `null` when persistence is off. */
  constructor(options: { settings: WorkerSettings; sessionId: string; store: SessionStore | null; outbox: Outbox }) {
    const { settings, sessionId, store, outbox } = options;
    this.state = store?.restore(sessionId) ?? emptySnapshot(sessionId);
    this.#saves = settings.persistence.save;
    this.#store = store;
    this.#outbox = outbox;
  }

  get #steps(): SavedStep[] {
    return currentSteps(this.state);
  }

  /** Resolves once every change is on disk, which a full disk delays, or when `signal` aborts. */
  async written(signal: AbortSignal): Promise<void> {
    await this.#store?.disk.settled(signal);
  }

  /** Must come, and be written, before this process's first change. */
  prepare(): void {
    if (!this.#based) this.#save();
  }

  /** Notes a request that adds no turn, so that it is not admitted again. */
  addRequest(request_id: string): void {
    this.#change({ kind: 'request', request_id });
  }

  /** Starts a `message` or `continue`. Calls that an earlier process left open get their results first. */
  beginRun(): void {
    this.#outbox.together(() => {
      this.#settleOpenCalls();
      this.#change({ kind: 'begin' });
    });
  }

  addInput(content: InputPart[], source: Execution): void {
    this.#outbox.together(() => {
      this.#addTurn(content, { source });
      this.#outbox.emit('input_committed', {});
    });
  }

  /** The worker's own prompt to go on after a compaction. */
  addResumption(content: InputPart[], source: Execution): void {
    this.#addTurn(content, { source, internal_input: 'auto_compact_continue' });
  }

  /** A message that arrived during a run. `source` names that run and the message's own request. */
  addSteer(content: InputPart[], source: Execution): void {
    this.#outbox.together(() => {
      this.#addTurn(content, { source, steered: true });
      this.#outbox.emit('input_steered', { request_id: source.request_id });
    });
  }

  /** When the response has calls, they may run once it is `written`, and `addResults` must follow. */
  addResponse(response: Response, execution: Execution, context_window?: number): void {
    const { content, reasoning, invokes = [], cost, interrupted } = response;
    const commit_sequence = String((this.state.loop?.committed_response_sequence ?? 0) + 1);
    const step = { model_response: response, commit_sequence, execution };
    const index = this.#steps.length;
    this.#outbox.together(() => {
      this.#change({ kind: 'step', step });
      this.#outbox.emit('model_response', {
        type: 'model_response',
        role: 'assistant',
        index,
        tool_calls: invokes.length,
        omitted_parts: 0,
        content,
        reasoning,
        invokes: invokes.length > 0 ? invokes : undefined,
        cost,
        context_window,
        commit_sequence,
        answer_source: answerSource(execution.worker_id, this.state.turns.length - 1, index, step),
        interrupted,
      });
      if (invokes.length === 0) return;
      this.#outbox.emit('tool_calls', invokes);
      this.#report('before_tools');
    });
  }

  /** One result for each call of the last response, in call order. */
  addResults(results: ToolResult[]): void {
    this.#outbox.together(() => {
      this.#report('results_ready');
      this.#answer(this.#steps.length - 1, results);
      if (this.#saves.on_step_finished) this.#report('step_finished');
    });
  }

  /** For an engine that learns of calls one by one: adds a call to the last response, whose calls are still open. */
  addCall(call: Call): void {
    this.#outbox.together(() => {
      this.#change({ kind: 'call', call });
      this.#outbox.emit('tool_calls', [call]);
      this.#report('before_tools');
    });
  }

  /** For an engine whose calls end one by one, in any order: takes the place of `addResults`. */
  addResult(result: ToolResult): void {
    const step = this.#steps.findLastIndex((each) => openCalls(each).some(({ id }) => id === result.query.id));
    this.#outbox.together(() => {
      if (this.#saves.on_step_finished) this.#report('step_finished');
      this.#answer(step, [result]);
    });
  }

  /** Saves a value of the engine's own. */
  keep(key: string, value: unknown): void {
    this.#change({ kind: 'extra', key, value });
  }

  /** Replaces the turns with the summary and those `kept`. `report` emits what must be committed with that. */
  replaceWithSummary(
    summary: { sections: Section[]; memory_file: string },
    kept: SavedTurn[],
    report: () => void,
  ): void {
    this.#outbox.together(() => {
      this.#change({ kind: 'summary', ...summary });
      for (const turn of kept) this.#change({ kind: 'turn', turn });
      this.#report('compact');
      report();
    });
  }

  /** Between runs only. The snapshot alone holds it, so a kill leaves the conversation before or after. */
  rewindTo({ turns, summary }: ConversationThread): void {
    const { state } = this;
    const sections = state.system_prompt.sections.filter(({ name }) => name !== SUMMARY_SECTION);
    applyChange(state, {
      kind: 'summary',
      sections: summary ? [...sections, summary.section] : sections,
      memory_file: '',
    });
    applyChange(state, { kind: 'end', status: turns.length > 0 ? 'completed' : 'idle', error: '' });
    state.turns = turns;
    state.extras.memory_file = summary?.memory_file;
    this.revision += 1;
    this.#save();
  }

  /** `report` emits the outcome, and is told whether a snapshot is saved with it. */
  endRun(status: RunStatus, error: string, report: (durable: boolean) => void): void {
    const boundary = this.#saves.on_run_finished ? 'run_finished' : 'cancelled';
    const saves = this.#saves.on_run_finished || status === 'cancelled';
    const end = (): void => {
      this.#settleOpenCalls();
      this.#change({ kind: 'end', status, error });
      if (saves) this.#report(boundary);
      // The end of a cancelled run does not wait for a full disk.
      const isUnwritten = status === 'cancelled' && this.#store?.disk.shortage !== null;
      report(saves && this.#store !== null && !isUnwritten);
    };
    this.#outbox.together(end, () => saves && this.#save());
  }

  /** `report` emits the outcome. */
  endCompaction(report: () => void): void {
    this.#outbox.together(report, () => this.#save());
  }

  shutDown(): void {
    if (!this.#saves.on_shutdown) return;
    this.#outbox.together(
      () => this.#report('shutdown'),
      () => (this.#changedSinceSave || !this.#based) && this.#save(),
    );
  }

  #change(change: ConversationChange): void {
    applyChange(this.state, change);
    this.revision += 1;
    this.#changedSinceSave = true;
    if (this.#store) this.#outbox.record(change);
  }

  #addTurn(content: InputPart[], about: Pick<SavedTurn, 'source' | 'internal_input' | 'steered'>): void {
    this.#change({ kind: 'turn', turn: { user_input: { role: 'user', content }, agent_loop_step: [], ...about } });
  }

  #answer(step: number, results: ToolResult[]): void {
    this.#change({ kind: 'results', step, results });
    this.#outbox.emit('tool_results', results.map(toolMessage));
  }

  #report(boundary: SaveBoundary): void {
    if (!this.#store) return;
    // The protocol requires the last two, though only its SQLite backend numbers a save.
    this.#outbox.emit('persisted', { boundary, format: 'json', backend: 'json', revision: null, operation_id: '' });
  }

  #save(): void {
    this.#based = true;
    this.#changedSinceSave = false;
    this.#store?.save(this.state, this.#outbox.emit);
  }

  #settleOpenCalls(): void {
    const { loop } = this.state;
    // Only a snapshot of version 1 can be in this phase.
    if (loop?.phase === 'projection') {
      this.#change({ kind: 'results', step: this.#steps.length - 1, results: loop.pending_results });
    }
    for (const [index, step] of this.#steps.entries()) {
      const results = openCalls(step).map((call) => failedResult(call, 'unknown', UNKNOWN_OUTCOME));
      if (results.length > 0) this.#answer(index, results);
    }
  }
}
