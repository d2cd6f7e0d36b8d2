import { join } from 'node:path';
import type { InputPart } from '../../../protocol/content.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Call, Execution, ModelResponse, RunStatus, ToolResult } from '../../../protocol/worker-data.ts';
import { replacePrivateFile } from '../../system/replace-file.ts';
import type { Settings } from '../settings/load.ts';
import type { Emit } from '../wire/outbox.ts';
import { lockSession } from './lock.ts';
import { renderSnapshot } from './markdown.ts';
import { answerSource } from './pages.ts';
import { failedResult, toolMessage } from './results.ts';
import { emptySnapshot, type Loop, type Response, readSnapshot, type Snapshot, type Step } from './snapshot.ts';

/** A save failed. The worker must stop, since it could no longer tell after a crash which tools have run. */
export class StorageError extends Error {}

type Boundary =
  'before_tools' | 'results_ready' | 'step_finished' | 'run_finished' | 'cancelled' | 'compact' | 'shutdown';

const UNKNOWN_OUTCOME =
  'the worker stopped before it recorded a result, so the outcome is unknown. The call may have run in whole, ' +
  'in part or not at all, and was not repeated';

function openCalls({ model_response, invoke_returns = [] }: Step): Call[] {
  const answered = new Set(invoke_returns.map(({ query }) => query.id));
  return (model_response.invokes ?? []).filter(({ id }) => !answered.has(id));
}

/**
 * The session's state. Each change is one method, which also saves and reports it in the protocol's order, so an
 * engine only says what happened. Any method that saves may throw `StorageError`.
 */
export class Conversation {
  state: Snapshot;
  /** Rises with every change that history pages would show. */
  revision = 0;
  readonly #settings: Settings;
  readonly #emit: Emit;

  /** Takes the session lock and restores what was saved. */
  constructor(settings: Settings, sessionId: string, emit: Emit) {
    const { persistence, paths } = settings;
    if (persistence.enabled) lockSession(paths.session);
    const restores = persistence.enabled && persistence.restore === 'if_present';
    this.state = (restores ? readSnapshot(paths.state, sessionId) : null) ?? emptySnapshot(sessionId);
    this.#settings = settings;
    this.#emit = emit;
  }

  get #loop(): Loop {
    this.state.loop ??= {
      status: 'idle',
      phase: 'ready',
      completed_exchanges: 0,
      committed_response_sequence: 0,
      error: '',
      pending_results: [],
    };
    return this.state.loop;
  }

  get #steps(): Step[] {
    return this.state.turns.at(-1)?.agent_loop_step ?? [];
  }

  get #lastStep(): Step | undefined {
    return this.#steps.at(-1);
  }

  /** Starts a `message` or `continue`. Calls that an earlier process left open get their results first. */
  beginRun(): void {
    this.#settleOpenCalls();
    Object.assign(this.#loop, { status: 'running', phase: 'model', completed_exchanges: 0, error: '' });
  }

  addInput(content: InputPart[], source: Execution, internal_input?: 'auto_compact_continue'): void {
    this.state.turns.push({ user_input: { role: 'user', content }, agent_loop_step: [], source, internal_input });
    this.revision += 1;
    // The protocol has no boundary here, but a crash during the first request must not lose the message.
    if (this.#settings.persistence.save.on_step_finished) this.#write();
    if (!internal_input) this.#emit('input_committed', {});
  }

  /** When the response has calls, they may run once this returns, and `addResults` must follow. */
  addResponse(response: Response, execution: Execution): void {
    const turn = this.state.turns.length - 1;
    this.#loop.completed_exchanges += 1;
    this.#loop.committed_response_sequence += 1;
    const step = { model_response: response, commit_sequence: `${this.#loop.committed_response_sequence}`, execution };
    const index = this.#steps.push(step) - 1;
    this.revision += 1;

    const { content, reasoning, invokes = [], cost } = response;
    this.#emit('model_response', {
      type: 'model_response',
      role: 'assistant',
      index,
      tool_calls: invokes.length,
      omitted_parts: 0,
      content,
      reasoning,
      invokes: invokes.length > 0 ? invokes : undefined,
      cost,
      commit_sequence: step.commit_sequence,
      answer_source: answerSource(execution.worker_id, turn, index, step),
    } satisfies ModelResponse);
    if (invokes.length === 0) return;
    this.#emit('tool_calls', invokes);
    this.#loop.phase = 'tools';
    this.save('before_tools');
  }

  /** One result for each call of the last response, in call order. */
  addResults(results: ToolResult[]): void {
    Object.assign(this.#loop, { phase: 'projection', pending_results: results });
    this.save('results_ready');
    this.#merge(results);
    this.#emit('tool_results', results.map(toolMessage));
    if (this.#settings.persistence.save.on_step_finished) this.save('step_finished');
  }

  /** For an engine that learns of calls one by one: adds a call to the last response, whose calls are still open. */
  addCall(call: Call): void {
    this.#lastStep?.model_response.invokes?.push(call);
    this.revision += 1;
    this.#emit('tool_calls', [call]);
    this.save('before_tools');
  }

  /** For an engine whose calls end one by one, in any order: takes the place of `addResults`. */
  addResult(result: ToolResult): void {
    const step = this.#steps.findLast((each) => openCalls(each).some(({ id }) => id === result.query.id));
    if (step) step.invoke_returns = [...(step.invoke_returns ?? []), result];
    if (this.#steps.every((each) => openCalls(each).length === 0)) this.#loop.phase = 'model';
    this.revision += 1;
    if (this.#settings.persistence.save.on_step_finished) this.save('step_finished');
    this.#emit('tool_results', [toolMessage(result)]);
  }

  /** Saves a value of the engine's own at once. */
  keep(key: string, value: unknown): void {
    this.state.extras[key] = value;
    this.#write();
  }

  /** Returns whether the final state was written. */
  endRun(status: RunStatus, error: string): boolean {
    this.#settleOpenCalls();
    Object.assign(this.#loop, { status, phase: 'ready', error });
    this.revision += 1;
    if (this.#settings.persistence.save.on_run_finished) return this.save('run_finished');
    return status === 'cancelled' && this.save('cancelled');
  }

  replaceWithSummary(compacted: Snapshot): void {
    this.state = compacted;
    this.revision += 1;
    this.save('compact');
  }

  /** Returns false when persistence is off. */
  save(boundary: Boundary): boolean {
    const written = this.#write();
    if (written) this.#emit('persisted', { boundary, format: 'json' });
    return written;
  }

  #merge(results: ToolResult[]): void {
    const step = this.#lastStep;
    if (step) step.invoke_returns = results;
    Object.assign(this.#loop, { phase: 'model', pending_results: [] });
    this.revision += 1;
  }

  #settleOpenCalls(): void {
    if (this.#loop.phase === 'projection') this.#merge(this.#loop.pending_results);
    for (const step of this.#steps) {
      const results = openCalls(step).map((call) => failedResult(call, 'unknown', UNKNOWN_OUTCOME));
      if (results.length === 0) continue;
      step.invoke_returns = [...(step.invoke_returns ?? []), ...results];
      this.revision += 1;
      this.#emit('tool_results', results.map(toolMessage));
    }
  }

  #write(): boolean {
    const { persistence, paths } = this.#settings;
    if (!persistence.enabled) return false;
    const path = join(paths.state, 'state.json');
    try {
      replacePrivateFile(path, JSON.stringify(this.state));
    } catch (error) {
      throw new StorageError(`cannot save ${path}: ${errorMessage(error)}`);
    }
    try {
      if (persistence.readable) replacePrivateFile(join(paths.state, 'readable.md'), renderSnapshot(this.state));
    } catch (error) {
      this.#emit('export_error', { message: `cannot write readable.md: ${errorMessage(error)}` });
    }
    return true;
  }
}
