import { workerModeSchema } from '../../protocol/content.ts';
import { CONVERSATION_REWIND, EVENT_JOURNAL, EXTENSIONS, SELF_RECOVERY, STEERING } from '../../protocol/extensions.ts';
import { asObject } from '../../protocol/json.ts';
import { errorMessage } from '../../protocol/text.ts';
import type { WorkerOptions, WorkerStatus } from '../../protocol/worker-data.ts';
import type { Engine, EngineHost } from './engine/engine.ts';
import { RequestRunner } from './engine/request-runner.ts';
import { answerRewind } from './engine/rewind.ts';
import type { WorkerSettings } from './settings/load.ts';
import { WorkerConversation } from './state/conversation.ts';
import { QueryAnswerer } from './state/queries.ts';
import { SessionStore } from './state/session-store.ts';
import type { EventBacklog } from './wire/backlog.ts';
import { EventLink, type Inbox } from './wire/event-link.ts';
import { MemoryBacklog } from './wire/memory-backlog.ts';
import { Outbox } from './wire/outbox.ts';
import type { HubSignal } from './wire/signals.ts';

/** Serves one session: it answers the hub's signals and queries, and hands its requests to the runner. */
export class Worker implements Inbox {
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
  readonly #runner: RequestRunner;
  readonly #queries: QueryAnswerer;
  #failure: Error | null = null;

  /** Throws when the session is locked, its files cannot be read, or the engine refuses its settings. */
  constructor(settings: WorkerSettings, sessionId: string, createEngine: (host: EngineHost) => Engine) {
    const workerId = crypto.randomUUID();
    const store = settings.persistence.enabled ? new SessionStore(settings, workerId) : null;
    const identity = { worker_id: workerId, session_id: sessionId };
    this.#settings = settings;
    this.#store = store;
    this.#backlog = store?.backlog ?? new MemoryBacklog(workerId, settings.worker.event_capacity);
    this.#outbox = new Outbox(identity, this.#backlog, (text) => this.#engine.secrets.redactExcerpt(text));
    this.#link = new EventLink(settings.client, this.#outbox);
    const { emit, stream, showOutput } = this.#outbox;
    const conversation = new WorkerConversation({ settings, sessionId, store, outbox: this.#outbox });
    this.#conversation = conversation;
    this.#queries = new QueryAnswerer(conversation, workerId, emit);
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
    this.#runner = new RequestRunner({
      identity,
      host: this.#host,
      engine: this.#engine,
      outbox: this.#outbox,
      link: this.#link,
      backlog: this.#backlog,
      store,
      stopped: this.#stopped,
      fail: (error) => this.#fail(error),
    });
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
    await Promise.all([this.#engine.close(), this.#runner.working]);
    this.#conversation.shutDown();
    this.#store?.close();
    await this.#link.close();
    if (this.#failure) throw this.#failure;
  }

  stop(reason = ''): void {
    this.#stopping.abort();
    this.#cancel(reason);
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
        if (this.#engine.capabilities.includes(STEERING)) this.#runner.steer(signal, bytes);
        break;
      case 'unsteer':
        this.#runner.unsteer(signal);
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
      void answerRewind(this.#host, data, this.#runner.working ? 'a run is under way' : null);
      return;
    }
    // A hub that reconnects sends again what it has not seen admitted, which may only be waiting here.
    if (this.#greetingId && typeof request_id === 'string' && this.#runner.isWaiting(request_id)) return;
    this.#runner.add(data, bytes);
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

  #cancel(reason?: string): void {
    this.#runner.cancel(reason);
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
      active: this.#runner.state.isRunning || (store?.backlog.withholds('run_finished') ?? false),
      stopping: this.#stopping.signal.aborted,
      storage_failed: Boolean(store?.disk.failure),
      waiting_for_space: store?.disk.shortage ?? undefined,
      rejected_payloads: this.#runner.state.overflowed,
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
        current: { mode: this.#runner.state.mode },
      },
      commands: this.#engine.commands?.(),
    };
  }
}
