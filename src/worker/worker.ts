import { type ConfirmMode, confirmModeSchema } from '../../protocol/content.ts';
import { EXTENSIONS, SELF_RECOVERY } from '../../protocol/extensions.ts';
import { asObject, asString } from '../../protocol/json.ts';
import { byteLength, errorMessage } from '../../protocol/text.ts';
import type { WorkerOptions, WorkerStatus } from '../../protocol/worker-data.ts';
import { checkOptions, unmetNeed } from './engine/admission.ts';
import type { Engine, EngineHost, Run, RunResult } from './engine/engine.ts';
import type { Settings } from './settings/load.ts';
import { Conversation, StorageError } from './state/conversation.ts';
import { answerPage, historyPage } from './state/pages.ts';
import { askHub } from './wire/confirm.ts';
import { shortenValue } from './wire/display.ts';
import { EventLink, type Inbox } from './wire/event-link.ts';
import { check, type RunPayload, runPayloadSchema } from './wire/inputs.ts';
import { Outbox } from './wire/outbox.ts';
import { callHub } from './wire/remote.ts';

const DUPLICATE_WINDOW = 4096;
const MAX_QUERY_BYTES = 16 * 1024;
const MAX_QUEUED_BYTES = 256 * 1024 * 1024;

/** Serves one session: it queues the hub's payloads, runs them one at a time on an engine, and answers signals. */
export class Worker implements Inbox {
  readonly #identity: { worker_id: string; session_id: string };
  readonly #settings: Settings;
  readonly #outbox: Outbox;
  readonly #link: EventLink;
  readonly #conversation: Conversation;
  readonly #engine: Engine;
  readonly #stopping = new AbortController();
  readonly #stopped = new Promise((resolve) => this.#stopping.signal.addEventListener('abort', resolve));
  readonly #queue: { data: unknown; bytes: number }[] = [];
  readonly #admitted = new Set<string>();
  readonly #rejected = { payloads: 0, queries: 0 };
  #working: Promise<void> | null = null;
  #active: { runId: string; cancel: AbortController } | null = null;
  #mode: ConfirmMode = 'ask';
  #failure: Error | null = null;

  /** Throws when the session is locked, its snapshot cannot be read, or the engine refuses its settings. */
  constructor(settings: Settings, sessionId: string, createEngine: (host: EngineHost) => Engine) {
    this.#identity = { worker_id: crypto.randomUUID(), session_id: sessionId };
    this.#settings = settings;
    this.#outbox = new Outbox(this.#identity, settings.worker.event_capacity);
    this.#link = new EventLink(settings.client, this.#outbox);
    const { emit, stream } = this.#outbox;
    const conversation = new Conversation(settings, sessionId, emit);
    this.#conversation = conversation;
    this.#engine = createEngine({ settings, conversation, emit, stream, stopping: this.#stopping.signal });
  }

  /** Resolves after a clean stop, and rejects with whatever else ended the worker. */
  async serve(): Promise<void> {
    try {
      await this.#engine.start?.();
    } catch (error) {
      await this.#engine.close();
      if (this.#stopping.signal.aborted) return;
      throw error;
    }
    this.#outbox.emit('ready', this.#status());
    this.#link.run(this).catch((error) => this.#fail(error));
    await this.#stopped;
    await Promise.all([this.#engine.close(), this.#working]);
    try {
      if (this.#settings.persistence.save.on_shutdown && !this.#storageFailed) this.#conversation.save('shutdown');
    } catch (error) {
      this.#fail(error);
    }
    await this.#link.close();
    if (this.#failure) throw this.#failure;
  }

  stop(): void {
    this.#stopping.abort();
    this.#active?.cancel.abort();
  }

  fatal(message: string): void {
    this.#fail(new Error(message));
  }

  signal(data: unknown): void {
    const { operation, run_id } = asObject(data);
    if (operation === 'status') this.#outbox.emit('status', this.#status());
    else if (operation === 'options') this.#outbox.emit('options', this.#options());
    else if (operation === 'shutdown') this.stop();
    else if (operation === 'cancel' && asString(run_id)) {
      if (this.#active && this.#active.runId === run_id) this.#active.cancel.abort();
      this.#outbox.emit('status', this.#status());
    } else this.#outbox.emit('error', { message: 'a signal is status, options, shutdown, or cancel with a run_id' });
  }

  payload(data: unknown, bytes: number): void {
    const { operation } = asObject(data);
    if (operation === 'history' || operation === 'answer') {
      this.#query(operation, data, bytes);
      return;
    }
    const queuedBytes = this.#queue.reduce((sum, item) => sum + item.bytes, bytes);
    if (this.#queue.length >= this.#settings.client.payload_capacity || queuedBytes > MAX_QUEUED_BYTES) {
      this.#rejected.payloads += 1;
      this.#reject(data, 'too many inputs are waiting', 'payload_queue_full');
      return;
    }
    this.#queue.push({ data, bytes });
    this.#working ??= this.#work();
  }

  get #storageFailed(): boolean {
    return this.#failure instanceof StorageError;
  }

  #fail(error: unknown): void {
    if (error instanceof StorageError) {
      this.#failure = error;
      this.#outbox.emit('error', { message: error.message, durable: false });
    }
    this.#failure ??= new Error(errorMessage(error));
    this.stop();
  }

  #status(): WorkerStatus {
    return {
      active: this.#active !== null,
      stopping: this.#stopping.signal.aborted,
      storage_failed: this.#storageFailed,
      rejected_payloads: this.#rejected.payloads,
      rejected_queries: this.#rejected.queries,
      unreported_rejections: 0,
      event_queue: { ...this.#outbox.backlog, transport_bytes: this.#link.transportBytes },
      capabilities: ['session-history', 'answer-pages', ...this.#engine.capabilities, ...EXTENSIONS, SELF_RECOVERY],
      ...this.#engine.status(),
      loop: this.#conversation.state.loop,
    };
  }

  #options(): WorkerOptions {
    return {
      model: this.#engine.modelOptions(),
      tools: { available: [], current: {} },
      confirmation: {
        available: [{ name: 'mode', options: confirmModeSchema.options }],
        current: { mode: this.#mode },
      },
    };
  }

  #query(operation: 'history' | 'answer', data: unknown, bytes: number): void {
    const refuse = (message: string, code?: string): void =>
      this.#outbox.emit(`${operation}_error`, {
        request_id: shortenValue(asObject(data).request_id ?? null),
        message,
        code,
      });
    if (bytes > MAX_QUERY_BYTES) {
      this.#rejected.queries += 1;
      refuse(`a query may be ${MAX_QUERY_BYTES} bytes at most`, 'query_too_large');
      return;
    }
    try {
      const page = operation === 'history' ? historyPage : answerPage;
      this.#outbox.emit(operation, page(this.#conversation, this.#identity.worker_id, data));
    } catch (error) {
      refuse(errorMessage(error));
    }
  }

  #reject(data: unknown, message: string, code?: string): null {
    const { request_id = null, operation } = asObject(data);
    const id = asString(request_id);
    this.#outbox.emit(
      'input_rejected',
      shortenValue({ request_id, message, operation: asString(operation) || undefined, code }),
      { request_id: byteLength(id) <= 128 ? id : '', run_id: '' },
    );
    return null;
  }

  async #work(): Promise<void> {
    try {
      do {
        // Admitting nothing while events wait is what bounds those that are never shed.
        await Promise.race([this.#outbox.drained(), this.#stopped]);
        if (this.#stopping.signal.aborted) return;
        const payload = this.#admit(this.#queue.shift()?.data);
        if (payload) await this.#run(payload);
      } while (this.#queue.length > 0);
    } catch (error) {
      this.#fail(error);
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
      const need = unmetNeed(payload.operation, this.#conversation.state, this.#settings, this.#engine);
      if (need) return this.#reject(data, need);
      code = 'invalid_options';
      const options = checkOptions(payload.options, this.#engine);
      this.#engine.choose(options.model ?? {});
      this.#mode = options.confirmation?.mode ?? this.#mode;

      const [oldest = ''] = this.#admitted.add(payload.request_id);
      if (this.#admitted.size > DUPLICATE_WINDOW) this.#admitted.delete(oldest);
      return payload;
    } catch (error) {
      return this.#reject(data, errorMessage(error), code);
    }
  }

  async #run(payload: RunPayload): Promise<void> {
    const { operation, request_id } = payload;
    const run_id = crypto.randomUUID();
    const cancel = new AbortController();
    const run = this.#describeRun(payload, run_id, cancel.signal);
    this.#active = { runId: run_id, cancel };
    this.#outbox.ids = { request_id, run_id };
    this.#outbox.emit('input_admitted', { operation });
    this.#outbox.emit('run_started', {});

    if (operation !== 'compact') this.#conversation.beginRun();
    if (payload.operation === 'message') this.#conversation.addInput(payload.content, run.execution);
    const result = await this.#engine.run(run).catch((error): RunResult => {
      if (error instanceof StorageError) throw error;
      const failure = { stage: 'other', operation: 'task', can_continue: true } as const;
      const exchanges = this.#conversation.state.loop?.completed_exchanges ?? 0;
      return { status: 'failed', error: errorMessage(error), exchanges, failure };
    });
    const durable =
      operation === 'compact' ? result.status === 'completed' : this.#conversation.endRun(result.status, result.error);
    this.#active = null;
    this.#outbox.emit('run_finished', { ...result, durable, ...this.#outbox.takeShedCounts() });
  }

  #describeRun({ operation, request_id }: RunPayload, run_id: string, signal: AbortSignal): Run {
    const caller = { ...this.#identity, run_id };
    const { security, hub_remote_call } = this.#settings;
    return {
      operation,
      execution: { worker_id: caller.worker_id, request_id, run_id },
      signal,
      confirm: async (call, withdrawn = signal) => {
        if (signal.aborted) return { approved: false, reason: 'the run was cancelled' };
        if (this.#mode !== 'ask') return { approved: this.#mode === 'approve', reason: `the mode is ${this.#mode}` };
        const until = AbortSignal.any([signal, withdrawn]);
        return askHub({ settings: security.confirmation, link: this.#link, caller, call, signal: until });
      },
      callHub: (route, input) =>
        callHub({ settings: hub_remote_call, caller, route, input, signal: this.#stopping.signal }),
    };
  }
}
