import { type InputPart, runOperationSchema, type WorkerMode } from '../../../protocol/content.ts';
import { type SteerSignal, type UnsteerSignal, WITHDRAWN } from '../../../protocol/extensions.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { byteLength, clipBytes, errorMessage } from '../../../protocol/text.ts';
import { admittedRequests } from '../state/changes.ts';
import type { SessionStore } from '../state/session-store.ts';
import type { EventBacklog } from '../wire/backlog.ts';
import { shortenValue } from '../wire/display.ts';
import type { EventLink } from '../wire/event-link.ts';
import { check, type RunPayload, runPayloadSchema } from '../wire/inputs.ts';
import type { Outbox } from '../wire/outbox.ts';
import { ActiveRun, type RunSurroundings } from './active-run.ts';
import { checkOptions, unmetNeed } from './admission.ts';
import type { Engine, EngineHost, RunResult } from './engine.ts';
import { InputQueue } from './input-queue.ts';

const MAX_ECHO_BYTES = 1024;

export type RunnerParts = {
  identity: { worker_id: string; session_id: string };
  host: EngineHost;
  engine: Engine;
  outbox: Outbox;
  link: EventLink;
  backlog: EventBacklog;
  /** `null` when persistence is off. */
  store: SessionStore | null;
  stopped: Promise<unknown>;
  /** Ends the worker. */
  fail(error: unknown): void;
};

/** Queues the hub's requests, admits or rejects each, and runs them one at a time on the engine. */
export class RequestRunner {
  readonly #parts: RunnerParts;
  readonly #host: EngineHost;
  readonly #outbox: Outbox;
  readonly #queue: InputQueue<unknown>;
  readonly #admitted: Set<string>;
  #overflowed = 0;
  #working: Promise<void> | null = null;
  /** The request whose admission is being written. */
  #admitting: string | null = null;
  #active: ActiveRun | null = null;
  #mode: WorkerMode = 'ask';
  #isConfined = false;
  #stopReason = '';

  constructor(parts: RunnerParts) {
    this.#parts = parts;
    this.#host = parts.host;
    this.#outbox = parts.outbox;
    this.#queue = new InputQueue(parts.host.settings.client.payload_capacity);
    this.#admitted = new Set(admittedRequests(parts.host.conversation.state));
  }

  /** Resolves when nothing waits or runs; `null` if that is so now. */
  get working(): Promise<void> | null {
    return this.#working;
  }

  get state(): { isRunning: boolean; mode: WorkerMode; overflowed: number } {
    return { isRunning: this.#active !== null, mode: this.#mode, overflowed: this.#overflowed };
  }

  isWaiting(requestId: string): boolean {
    return requestId === this.#admitting || this.#queue.has((old) => asObject(old).request_id === requestId);
  }

  add(data: unknown, bytes: number): void {
    if (this.#queue.add(data, bytes)) this.#working ??= this.#work();
    else {
      this.#overflowed += 1;
      this.#reject(data, 'too many inputs are waiting', 'payload_queue_full');
    }
  }

  steer(signal: SteerSignal, bytes: number): void {
    if (signal.run_id !== this.#active?.execution.run_id) return;
    this.#active.steer({ ...signal, content: this.#expanded(signal.content) }, bytes);
  }

  unsteer(signal: UnsteerSignal): void {
    this.#active?.unsteer(signal.request_id);
    if (!this.#admitted.has(signal.request_id)) this.#reject(signal, 'it was withdrawn', WITHDRAWN);
  }

  /** The run reports `reason`, unless it was cancelled already. */
  cancel(reason = ''): void {
    if (!this.#active?.signal.aborted) this.#stopReason ||= reason;
    this.#active?.cancel();
  }

  #expanded(content: InputPart[]): InputPart[] {
    return this.#parts.engine.expand?.(content) ?? content;
  }

  #reject(data: unknown, message: string, code?: string): null {
    const { request_id = null, operation } = asObject(data);
    const id = asString(request_id);
    this.#outbox.emit(
      'input_rejected',
      {
        request_id: shortenValue(request_id),
        message: clipBytes(message, MAX_ECHO_BYTES),
        operation: runOperationSchema.safeParse(operation).data,
        code,
      },
      { request_id: byteLength(id) <= 128 ? id : '', run_id: '' },
    );
    return null;
  }

  async #work(): Promise<void> {
    try {
      do {
        // Admitting nothing while events wait is what bounds those that are never shed.
        await Promise.race([this.#outbox.drained(), this.#parts.stopped]);
        this.#host.conversation.prepare();
        await this.#host.conversation.written(this.#host.stopping);
        if (this.#host.stopping.aborted) return;
        const payload = this.#admit(this.#queue.take());
        if (payload) await this.#run(payload);
      } while (!this.#queue.isEmpty);
    } catch (error) {
      this.#parts.fail(error);
    } finally {
      this.#working = null;
    }
  }

  /** Applies the payload's options, or rejects it and changes nothing. */
  #admit(data: unknown): RunPayload | null {
    let code: string | undefined;
    try {
      const payload = check(runPayloadSchema, data);
      if (this.#admitted.has(payload.request_id)) return this.#reject(data, 'this request_id was already admitted');
      const need = unmetNeed(payload.operation, this.#host.conversation.state, this.#host.settings, this.#parts.engine);
      if (need) return this.#reject(data, need);
      code = 'invalid_options';
      const options = checkOptions(payload.options, this.#parts.engine);
      this.#parts.engine.choose(options.model ?? {});
      this.#mode = options.confirmation?.mode ?? this.#mode;
      this.#isConfined = options.confirmation?.confined ?? false;
      this.#admitted.add(payload.request_id);
      return payload;
    } catch (error) {
      return this.#reject(data, errorMessage(error), code);
    }
  }

  /** The admission and the message are one commit, so the hub never hears of one that a kill could take back. */
  async #begin(payload: RunPayload): Promise<ActiveRun> {
    const { operation, request_id } = payload;
    const conversation = this.#host.conversation;
    const ids = { request_id, run_id: crypto.randomUUID() };
    const execution = { worker_id: this.#parts.identity.worker_id, ...ids };
    const earlier = this.#outbox.ids;
    this.#parts.store?.backlog.beginRun();
    this.#outbox.together(() => {
      this.#outbox.ids = ids;
      this.#outbox.emit('input_admitted', { operation });
      this.#outbox.emit('run_started', {});
      if (operation !== 'compact') conversation.beginRun();
      if (payload.operation === 'message') conversation.addInput(this.#expanded(payload.content), execution);
      else conversation.addRequest(request_id);
      // A status must not name the run while a full disk holds up its admission.
      this.#outbox.ids = earlier;
    });
    this.#admitting = request_id;
    await conversation.written(this.#host.stopping);
    this.#admitting = null;
    this.#outbox.ids = ids;

    const around: RunSurroundings = {
      settings: this.#host.settings,
      conversation,
      link: this.#parts.link,
      sessionId: this.#parts.identity.session_id,
      admitted: this.#admitted,
      stopping: this.#host.stopping,
    };
    return new ActiveRun(around, { operation, execution, mode: this.#mode, isConfined: this.#isConfined });
  }

  async #run(payload: RunPayload): Promise<void> {
    const run = await this.#begin(payload);
    this.#active = run;
    if (this.#host.stopping.aborted) run.cancel();
    const ended = await this.#parts.engine.run(run).catch((error): RunResult => {
      const failure = { stage: 'other', operation: 'task', can_continue: true } as const;
      const exchanges = this.#host.conversation.state.loop?.completed_exchanges ?? 0;
      return { status: 'failed', error: errorMessage(error), exchanges, failure };
    });
    const result = ended.status === 'cancelled' && this.#stopReason ? { ...ended, error: this.#stopReason } : ended;
    this.#active = null;
    const report = (durable: boolean): void =>
      this.#outbox.emit('run_finished', { ...result, durable, ...this.#parts.backlog.takeShedCounts() });
    if (run.operation === 'compact') this.#host.conversation.endCompaction(() => report(result.status === 'completed'));
    else this.#host.conversation.endRun(result.status, result.error, report);
  }
}
