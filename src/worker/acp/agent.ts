import {
  type ClientCapabilities,
  type ClientConnection,
  type ContentBlock,
  client,
  type InitializeResponse,
  type McpServer,
  type NewSessionRequest,
  type PromptCapabilities,
  type PromptResponse,
  RequestError,
  type SessionNotification,
  type SessionUpdate,
} from '@agentclientprotocol/sdk';
import { z } from 'zod';
import type { ModelRetry } from '../../../protocol/extensions.ts';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { SlashCommand } from '../../../protocol/worker-data.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import type { Confinement } from '../sandbox/confinement.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { AgentProcess } from './agent-process.ts';
import { type Choice, MODE_CHOICE, type OfferedSettings, readChoices, safeModes } from './choices.ts';
import { readCommands } from './content.ts';
import { describeRefusal, needsLogin } from './refusals.ts';
import { ListenerRelay } from './relay.ts';
import type { StartedAgent } from './starter.ts';

const PROTOCOL_VERSION = 1;

const CLIENT_CAPABILITIES: ClientCapabilities = {
  fs: { readTextFile: false, writeTextFile: false },
  terminal: false,
  elicitation: { form: {} },
  _meta: { terminal_output_delta: true },
};

export type AgentOptions = {
  /** How messages name it. */
  name: string;
  /** `undefined` for an agent that we do not know. */
  profile: AgentProfile | undefined;
  started: StartedAgent;
  cwd: string;
  secrets: Secrets;
  onOptions(): void;
  /** It has taken up work between runs. */
  onUnprompted(): void;
};

/** A subagent's session is named after its parent's, and a hook knows only the last part. */
function foreignCallId(sessionId: string, { toolCallId }: { toolCallId: string }): string {
  return `${sessionId.split(':').at(-1)}/${toolCallId}`;
}

/** One process of an agent, and the one session that the worker holds with it. */
export class Agent {
  sessionId = '';
  commands: SlashCommand[] = [];
  /** `undefined` for an agent that does not say. */
  isWorking: boolean | undefined;
  /** What it last said of a turn's tokens, apart from any answer to a prompt. */
  usage: JsonObject | undefined;
  /** Set during a run. */
  onRetry: ((retry: ModelRetry & { isKeyRefused: boolean }) => void) | undefined;
  readonly relay: ListenerRelay;
  readonly profile: AgentProfile | undefined;
  readonly #options: AgentOptions;
  readonly #process: AgentProcess;
  readonly #connection: ClientConnection;
  /** The processes that it had before any prompt, which a new start would bring back. */
  #ownProcesses = new Set<string>();
  #about: InitializeResponse | undefined;
  #choices: Choice[] = [];
  readonly #subagentsAtWork = new Set<string>();
  #firstMode = '';
  #servers: string[] = [];

  constructor(options: AgentOptions) {
    const { profile } = options;
    const relay = new ListenerRelay(options.onUnprompted);
    this.relay = relay;
    this.profile = profile;
    this.#options = options;
    this.#process = options.started.process;
    const app = client({ name: 'simplex-hub' })
      .onNotification('session/update', ({ params }) => this.#hear(params))
      .onRequest('session/request_permission', async ({ params, signal }) => {
        const isOwn = params.sessionId === this.sessionId;
        const toolCallId = isOwn ? params.toolCall.toolCallId : foreignCallId(params.sessionId, params.toolCall);
        const toolCall = { ...(profile?.readCall?.(params.toolCall, this.#servers) ?? params.toolCall), toolCallId };
        const outcome = await relay.ask((listener) => listener.permission({ ...params, toolCall }, signal));
        return { outcome: outcome ?? { outcome: 'cancelled' } };
      })
      .onRequest('elicitation/create', async ({ params, signal }) => {
        return (await relay.ask((listener) => listener.elicit(params, signal))) ?? { action: 'cancel' };
      });
    if (profile?.activityMethod) {
      app.onNotification(profile.activityMethod, z.looseObject({}), ({ params }) => this.#noteActivity(params));
    }
    this.#connection = app.connect(this.#process.stream);
    void this.#connection.closed.then(() => this.#process.end());
  }

  get alive(): boolean {
    return !this.#connection.signal.aborted;
  }

  /** Why it ended. */
  get ending(): unknown {
    return this.#connection.signal.reason;
  }

  get confinement(): Confinement | undefined {
    return this.#process.confinement;
  }

  /** The variable of the stored key that it was given, if any. */
  get keyName(): string | undefined {
    return this.#options.started.keyName;
  }

  get accepts(): PromptCapabilities {
    return this.#about?.agentCapabilities?.promptCapabilities ?? {};
  }

  get canReopen(): boolean {
    const can = this.#about?.agentCapabilities;
    return Boolean(can?.sessionCapabilities?.resume || can?.loadSession);
  }

  get takesSteering(): boolean {
    return asObject(this.#about?._meta?.steering).supported === true;
  }

  /** Its current mode may be none of those that are offered. */
  get choices(): Choice[] {
    const offered = (choice: Choice): string[] =>
      choice.name === MODE_CHOICE ? safeModes(choice, this.profile, this.#firstMode) : choice.options;
    return this.#choices.map((choice) => ({ ...choice, options: offered(choice) }));
  }

  get mode(): string | undefined {
    return this.#choices.find(({ name }) => name === MODE_CHOICE)?.current;
  }

  /** Whether a subagent, or a process that it started since its first prompt, still runs. */
  get hasStartedProcesses(): boolean {
    const own = this.#ownProcesses;
    if (this.#subagentsAtWork.size > 0) return true;
    return own.size > 0 && this.#process.members().some((identity) => !own.has(identity));
  }

  /** Returns the name that the agent gives itself. */
  async greet(): Promise<string> {
    this.#about = await this.#connection.agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: { ...CLIENT_CAPABILITIES, ...this.profile?.clientCapabilities },
      clientInfo: { name: 'simplex-hub', version: VERSION },
    });
    const { protocolVersion, agentInfo } = this.#about;
    if (protocolVersion !== PROTOCOL_VERSION) {
      throw new Error(`speaks version ${protocolVersion} of the protocol, and the worker ${PROTOCOL_VERSION}`);
    }
    return agentInfo?.name ?? '';
  }

  /** Takes up the session `savedId`, or starts a new one. Returns why the saved one is lost, if it is. */
  async open(savedId: string, servers: McpServer[]): Promise<string> {
    const { agent } = this.#connection;
    const { cwd, started } = this.#options;
    const can = this.#about?.agentCapabilities;
    await this.profile?.verify?.((method, params) => agent.request(method, params), cwd);
    const mcpServers = servers.filter((server) => !('url' in server) || can?.mcpCapabilities?.[server.type]);
    this.#servers = mcpServers.map(({ name }) => name);
    const place: NewSessionRequest = { cwd, mcpServers, ...(started.sessionMeta && { _meta: started.sessionMeta }) };
    const ways = [
      ...(can?.sessionCapabilities?.resume ? (['session/resume'] as const) : []),
      ...(can?.loadSession ? (['session/load'] as const) : []),
    ];
    let lost = savedId && 'it can neither resume nor load a session';
    for (const method of savedId ? ways : []) {
      try {
        this.#opened(savedId, (await agent.request(method, { ...place, sessionId: savedId })) ?? {});
        return '';
      } catch (error) {
        if (!(error instanceof RequestError) || needsLogin(error)) throw error;
        lost = `it ${this.#refusal(error)}`;
      }
    }
    const session = await agent.request('session/new', place);
    this.#opened(session.sessionId, session);
    return lost;
  }

  async choose({ name, configId }: Choice, value: string): Promise<void> {
    const { agent } = this.#connection;
    const { sessionId } = this;
    if (configId !== undefined) {
      return this.#readSettings(await agent.request('session/set_config_option', { sessionId, configId, value }));
    }
    if (name === MODE_CHOICE) await agent.request('session/set_mode', { sessionId, modeId: value });
    else await agent.request('session/set_model', { sessionId, modelId: value });
    this.#setCurrent(name, value);
  }

  async prompt(prompt: ContentBlock[]): Promise<PromptResponse> {
    if (this.#ownProcesses.size === 0) this.#ownProcesses = new Set(this.#process.members());
    const response = await this.#connection.agent.request('session/prompt', { sessionId: this.sessionId, prompt });
    if (!response) throw new Error('ended its turn without a stop reason');
    return response;
  }

  /** Whether the turn that is under way took it. */
  async steer(prompt: ContentBlock[]): Promise<boolean> {
    const params = { sessionId: this.sessionId, prompt, _meta: { steering: { idleBehavior: 'promptRequired' } } };
    const answer = await this.#connection.agent.request('_session/steering', params).catch(() => null);
    return asObject(answer).outcome === 'injected';
  }

  cancel(): void {
    this.#connection.agent.notify('session/cancel', { sessionId: this.sessionId }).catch(() => {});
  }

  /** Fails every open request with `reason`, and ends the process tree. */
  end(reason: unknown = new Error('was stopped')): Promise<void> {
    this.#connection.close(reason);
    return this.#process.end();
  }

  /** Words for a person about a rejection of one of these methods. */
  async explain(error: unknown): Promise<string> {
    const { name, secrets } = this.#options;
    if (!this.alive) await this.#process.end();
    const isAnswer = error instanceof RequestError;
    const what = isAnswer ? this.#refusal(error) : errorMessage(error);
    // Those that we know say it all in their answer, and fill their stderr with routine.
    const stderr = isAnswer && this.profile ? '' : this.#process.stderr;
    const notes = (this.confinement?.takeNotes() ?? []).map((note) => `\n${note}`).join('');
    return secrets.redact(`The agent "${name}" ${what}${notes}${stderr && `\nIts stderr ends with:\n${stderr}`}`);
  }

  #refusal(error: RequestError): string {
    const { profile, secrets, started } = this.#options;
    return describeRefusal(error, {
      profile,
      secrets,
      hasKey: started.hasKey,
      methods: this.#about?.authMethods ?? [],
    });
  }

  #opened(sessionId: string, settings: OfferedSettings): void {
    this.sessionId = sessionId;
    this.#readSettings(settings);
    this.#firstMode = this.mode ?? '';
  }

  #readSettings(settings: OfferedSettings): void {
    this.#choices = readChoices(settings, this.profile, this.#choices);
  }

  #setCurrent(name: string, current: string): void {
    this.#choices = this.#choices.map((choice) => (choice.name === name ? { ...choice, current } : choice));
  }

  #noteActivity(message: JsonObject): void {
    const activity = this.profile?.readActivity?.(message);
    const retry = this.profile?.readRetry?.(message);
    if (retry) this.onRetry?.(retry);
    if (activity === 'working' && !this.isWorking) this.usage = undefined;
    this.usage = this.profile?.readUsage?.(message) ?? this.usage;
    if (activity) this.isWorking = activity === 'working';
    if (activity === 'failed') this.relay.failing();
  }

  #hear({ sessionId, update: given }: SessionNotification): void {
    const update = this.profile?.readUpdate ? this.profile.readUpdate(given) : given;
    if (!update) return;
    // Commands may be announced just ahead of the answer that names the session.
    if (this.sessionId === '' || sessionId === this.sessionId) this.#hearOwn(update);
    else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') {
      // Of another session, only the fate of a call that was asked about belongs in this one's record.
      const toolCallId = foreignCallId(sessionId, update);
      this.#pass({
        ...update,
        sessionUpdate: 'tool_call_update',
        toolCallId,
        _meta: { ...update._meta, isForeign: true },
      });
    }
  }

  #hearOwn(update: SessionUpdate): void {
    this.#noteActivity(asObject(update));
    switch (update.sessionUpdate) {
      case 'available_commands_update':
        this.commands = readCommands(update.availableCommands);
        break;
      case 'config_option_update':
        this.#readSettings(update);
        break;
      case 'current_mode_update':
        if (!this.profile?.modes?.configId) this.#setCurrent(MODE_CHOICE, update.currentModeId);
        break;
      case 'subagent_update':
        if (update.state?.state === 'idle') this.#subagentsAtWork.delete(update.sessionId);
        else if (update.state) this.#subagentsAtWork.add(update.sessionId);
        return;
      case 'tool_call':
      case 'tool_call_update':
        this.#pass({ ...update, ...this.profile?.readCall?.(update, this.#servers) } as SessionUpdate);
        return;
      default:
        this.#pass(update);
        return;
    }
    this.#options.onOptions();
  }

  #pass(update: SessionUpdate): void {
    try {
      this.relay.update(update);
    } catch (error) {
      void this.end(error);
    }
  }
}
