import { type InputPart, type WorkerMode, workerModeSchema } from '../../protocol/content.ts';
import {
  CONVERSATION_REWIND,
  EVENT_JOURNAL,
  EXTENSIONS,
  SELF_RECOVERY,
  STEERING,
  WITHDRAWN,
} from '../../protocol/extensions.ts';
import { asObject, asString } from '../../protocol/json.ts';
import { byteLength, clipBytes, errorMessage } from '../../protocol/text.ts';
import type { WorkerOptions, WorkerStatus } from '../../protocol/worker-data.ts';
import { ActiveRun, type RunSurroundings } from './engine/active-run.ts';
import { checkOptions, unmetNeed } from './engine/admission.ts';
import type { Engine, EngineHost, RunResult } from './engine/engine.ts';
import { InputQueue } from './engine/input-queue.ts';
import { answerRewind } from './engine/rewind.ts';
import type { WorkerSettings } from './settings/load.ts';
import { admittedRequests } from './state/changes.ts';
import { WorkerConversation } from './state/conversation.ts';
import { QueryAnswerer } from './state/queries.ts';
import { SessionStore } from './state/session-store.ts';
import type { EventBacklog } from './wire/backlog.ts';
import { shortenValue } from './wire/display.ts';
import { EventLink, type Inbox } from './wire/event-link.ts';
import { check, type RunPayload, runPayloadSchema } from './wire/inputs.ts';
import { MemoryBacklog } from './wire/memory-backlog.ts';
import { Outbox } from './wire/outbox.ts';
import type { HubSignal } from './wire/signals.ts';

const MAX_ECHO_BYTES = 1024;

/** Serves one session: it queues the hub's payloads, runs them one at a time on an engine, and answers signals. */
export class Worker implements Inbox {
  readonly #identity: { worker_id: string; session_id: string };
  readonly #settings: WorkerSettings;
  /** `null` when persistence is off. */
  readonly #store: SessionStore | null;
  readonly #backlog: EventBacklog;
  readonly #outbox: Outbox;
  readonly #link: EventLink;
  readonly #conversation: WorkerConversation;
  readonly #host: EngineHost;
  readonly #engine: Engine;
  readonly #stopping = new AbortController();
  readonly #stopped = new Promise((resolve) => this.#stopping.signal.addEventListener('abort', resolve));
  readonly #queue: InputQueue<unknown>;
  readonly #admitted: Set<string>;
  readonly #queries: QueryAnswerer;
  #rejectedPayloads = 0;
  #working: Promise<void> | null = null;
  /** The request whose admission is being written. */
  #admitting: string | null = null;
  #active: ActiveRun | null = null;
  #mode: WorkerMode = 'ask';
  #isConfined = false;
  #failure: Error | null = null;
  #stopReason = '';

  /** Throws when the session is locked, its files cannot be read, or the engine refuses its settings. */
  constructor(settings: WorkerSettings, sessionId: string, createEngine: (host: EngineHost) => Engine) {
    const workerId = crypto.randomUUID();
    const store = settings.persistence.enabled ? new SessionStore(settings, workerId) : null;
    this.#identity = { worker_id: workerId, session_id: sessionId };
    this.#settings = settings;
    this.#store = store;
    this.#backlog = store?.backlog ?? new MemoryBacklog(workerId, settings.worker.event_capacity);
    this.#outbox = new Outbox(this.#identity, this.#backlog, (text) => this.#engine.secrets.redactExcerpt(text));
    this.#link = new EventLink(settings.client, this.#outbox);
    this.#queue = new InputQueue(settings.client.payload_capacity);
    const { emit, stream, showOutput } = this.#outbox;
    const conversation = new WorkerConversation({ settings, sessionId, store, outbox: this.#outbox });
    this.#conversation = conversation;
    this.#queries = new QueryAnswerer(conversation, workerId, emit);
    this.#admitted = new Set(admittedRequests(conversation.state));
    const optionsChanged = (): void => emit('options', this.#options());
    this.#host = {
      settings,
      conversation,
      emit,
      stream,
      showOutput,
      optionsChanged,
      statusChanged: () => this.#reportStatus(),
      stopping: this.#stopping.signal,
    };
    this.#engine = createEngine(this.#host);
    if (store) this.#watchDisk(store);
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
    if (this.#store?.snapshotIsBehind) this.#conversation.prepare();
    this.#outbox.emit('ready', this.#status());
    this.#link.run(this).catch((error) => this.#fail(error));
    await this.#stopped;
    await Promise.all([this.#engine.close(), this.#working]);
    this.#conversation.shutDown();
    this.#store?.close();
    await this.#link.close();
    if (this.#failure) throw this.#failure;
  }

  stop(reason = ''): void {
    if (!this.#active?.signal.aborted) this.#stopReason ||= reason;
    this.#stopping.abort();
    this.#cancel();
  }

  fatal(message: string): void {
    this.#fail(new Error(message));
  }

  signal(signal: HubSignal, bytes: number): void {
    switch (signal.operation) {
      case 'status':
        this.#reportStatus();
        break;
      case 'options':
        this.#outbox.emit('options', this.#options());
        break;
      case 'shutdown':
        this.stop();
        break;
      case 'cancel':
        if (signal.run_id === this.#outbox.ids.run_id) this.#cancel();
        this.#reportStatus();
        break;
      case 'stored':
        this.#store?.backlog.stored(signal);
        break;
      case 'policy':
        this.#engine.setPolicy?.(signal);
        break;
      case 'budget':
        this.#engine.setBudget?.(signal);
        break;
      case 'steer':
        if (!this.#engine.capabilities.includes(STEERING)) break;
        if (signal.run_id === this.#active?.execution.run_id) {
          this.#active.steer({ ...signal, content: this.#expanded(signal.content) }, bytes);
        }
        break;
      case 'unsteer':
        this.#active?.unsteer(signal.request_id);
        if (!this.#admitted.has(signal.request_id)) this.#reject(signal, 'it was withdrawn', WITHDRAWN);
        break;
      default:
        signal satisfies never;
    }
  }

  payload(data: unknown, bytes: number): void {
    const { operation, request_id } = asObject(data);
    if (operation === 'history' || operation === 'answer') {
      this.#queries.answer(operation, data, bytes);
      return;
    }
    if (operation === 'rewind' && this.#engine.capabilities.includes(CONVERSATION_REWIND)) {
      void answerRewind(this.#host, data, this.#working ? 'a run is under way' : null);
      return;
    }
    // A hub that reconnects sends again what it has not seen admitted, which may only be waiting here.
    const isWaiting =
      request_id === this.#admitting || this.#queue.has((old) => asObject(old).request_id === request_id);
    if (this.#greetingId && typeof request_id === 'string' && isWaiting) return;
    if (this.#queue.add(data, bytes)) this.#working ??= this.#work();
    else {
      this.#rejectedPayloads += 1;
      this.#reject(data, 'too many inputs are waiting', 'payload_queue_full');
    }
  }

  get #greetingId(): string | undefined {
    return this.#store ? this.#outbox.greeting?.greeting_id : undefined;
  }

  #watchDisk({ disk }: SessionStore): void {
    const tell = (news: string): void => {
      console.error(`Worker: ${news}`);
      queueMicrotask(() => this.#reportStatus());
    };
    disk.on('full', () => tell(`${disk.shortage}; waiting for space`));
    disk.on('retried', () => this.#outbox.flush());
    disk.on('freed', () => tell('the disk has space again'));
    disk.on('failed', (error) => {
      this.#failure = error;
      this.#outbox.emit('error', { message: error.message, durable: false });
      this.stop();
    });
  }

  #expanded(content: InputPart[]): InputPart[] {
    return this.#engine.expand?.(content) ?? content;
  }

  #cancel(): void {
    this.#active?.cancel();
    this.#store?.backlog.hurry();
    this.#outbox.flush();
  }

  #fail(error: unknown): void {
    this.#failure ??= new Error(errorMessage(error));
    this.stop();
  }

  #reportStatus(): void {
    this.#outbox.emit('status', this.#status());
  }

  #status(): WorkerStatus {
    const store = this.#store;
    const own = ['session-history', 'answer-pages', ...this.#engine.capabilities, ...EXTENSIONS, SELF_RECOVERY];
    return {
      // To the hub a run lasts until it hears of its end.
      active: this.#active !== null || (store?.backlog.withholds('run_finished') ?? false),
      stopping: this.#stopping.signal.aborted,
      storage_failed: Boolean(store?.disk.failure),
      waiting_for_space: store?.disk.shortage ?? undefined,
      rejected_payloads: this.#rejectedPayloads,
      rejected_queries: this.#queries.rejected,
      unreported_rejections: 0,
      event_queue: { ...this.#backlog.held, transport_bytes: this.#link.transportBytes },
      capabilities: store ? [...own, EVENT_JOURNAL] : own,
      greeting_id: this.#greetingId,
      keep_awake: this.#keepAwake(),
      ...this.#engine.status(),
      loop: this.#conversation.state.loop,
    };
  }

  #keepAwake(): string | null {
    if (!this.#store) return 'the conversation is not saved, because persistence is off';
    if (this.#settings.persistence.restore === 'never') return 'the conversation would not be restored';
    return this.#store.disk.shortage ?? this.#engine.keepAwake();
  }

  #options(): WorkerOptions {
    return {
      model: this.#engine.modelOptions(),
      tools: { available: [], current: {} },
      confirmation: {
        available: [{ name: 'mode', options: workerModeSchema.options }],
        current: { mode: this.#mode },
      },
      commands: this.#engine.commands?.(),
    };
  }

  #reject(data: unknown, message: string, code?: string): null {
    const { request_id = null, operation } = asObject(data);
    const id = asString(request_id);
    this.#outbox.emit(
      'input_rejected',
      {
        request_id: shortenValue(request_id),
        message: clipBytes(message, MAX_ECHO_BYTES),
        operation: clipBytes(asString(operation), MAX_ECHO_BYTES) || undefined,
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
        await Promise.race([this.#outbox.drained(), this.#stopped]);
        this.#conversation.prepare();
        await this.#conversation.written(this.#stopping.signal);
        if (this.#stopping.signal.aborted) return;
        const payload = this.#admit(this.#queue.take());
        if (payload) await this.#run(payload);
      } while (!this.#queue.isEmpty);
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
    const conversation = this.#conversation;
    const ids = { request_id, run_id: crypto.randomUUID() };
    const execution = { worker_id: this.#identity.worker_id, ...ids };
    const earlier = this.#outbox.ids;
    this.#store?.backlog.beginRun();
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
    await conversation.written(this.#stopping.signal);
    this.#admitting = null;
    this.#outbox.ids = ids;

    const around: RunSurroundings = {
      settings: this.#settings,
      conversation,
      link: this.#link,
      sessionId: this.#identity.session_id,
      admitted: this.#admitted,
      stopping: this.#stopping.signal,
    };
    return new ActiveRun(around, { operation, execution, mode: this.#mode, isConfined: this.#isConfined });
  }

  async #run(payload: RunPayload): Promise<void> {
    const run = await this.#begin(payload);
    this.#active = run;
    if (this.#stopping.signal.aborted) run.cancel();
    const ended = await this.#engine.run(run).catch((error): RunResult => {
      const failure = { stage: 'other', operation: 'task', can_continue: true } as const;
      const exchanges = this.#conversation.state.loop?.completed_exchanges ?? 0;
      return { status: 'failed', error: errorMessage(error), exchanges, failure };
    });
    const result = ended.status === 'cancelled' && this.#stopReason ? { ...ended, error: this.#stopReason } : ended;
    this.#active = null;
    const report = (durable: boolean): void =>
      this.#outbox.emit('run_finished', { ...result, durable, ...this.#backlog.takeShedCounts() });
    if (run.operation === 'compact') this.#conversation.endCompaction(() => report(result.status === 'completed'));
    else this.#conversation.endRun(result.status, result.error, report);
  }
}
