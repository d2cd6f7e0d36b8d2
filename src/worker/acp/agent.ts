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
} from '@agentclientprotocol/sdk';
import { z } from 'zod';
import { asObject } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import type { Confinement } from '../sandbox/confinement.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { AgentProcess } from './agent-process.ts';
import { AgentSession } from './agent-session.ts';
import { type Choice, MODE_CHOICE } from './choices.ts';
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

/** One process of an agent, and what the worker asks of it. */
export class Agent {
  readonly session: AgentSession;
  readonly relay: ListenerRelay;
  readonly profile: AgentProfile | undefined;
  readonly #options: AgentOptions;
  readonly #process: AgentProcess;
  readonly #connection: ClientConnection;
  /** The processes that it had before any prompt, which a new start would bring back. */
  #ownProcesses = new Set<string>();
  #about: InitializeResponse | undefined;

  constructor(options: AgentOptions) {
    const { profile, onUnprompted, onOptions } = options;
    const relay = new ListenerRelay(onUnprompted);
    const session = new AgentSession({ profile, relay, onOptions, onFault: (error) => void this.end(error) });
    this.relay = relay;
    this.session = session;
    this.profile = profile;
    this.#options = options;
    this.#process = options.started.process;
    const app = client({ name: 'simplex-hub' })
      .onNotification('session/update', ({ params }) => session.hear(params))
      .onRequest('session/request_permission', async ({ params, signal }) => {
        const request = { ...params, toolCall: session.callOf(params.sessionId, params.toolCall) };
        const outcome = await relay.ask((listener) => listener.permission(request, signal));
        return { outcome: outcome ?? { outcome: 'cancelled' } };
      })
      .onRequest('elicitation/create', async ({ params, signal }) => {
        return (await relay.ask((listener) => listener.elicit(params, signal))) ?? { action: 'cancel' };
      });
    if (profile?.activityMethod) {
      app.onNotification(profile.activityMethod, z.looseObject({}), ({ params }) => session.noteActivity(params));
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

  /** Whether a subagent, or a process that it started since its first prompt, still runs. */
  get hasStartedProcesses(): boolean {
    const own = this.#ownProcesses;
    if (this.session.hasSubagentsAtWork) return true;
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
    this.session.servers = mcpServers.map(({ name }) => name);
    const place: NewSessionRequest = { cwd, mcpServers, ...(started.sessionMeta && { _meta: started.sessionMeta }) };
    const ways = [
      ...(can?.sessionCapabilities?.resume ? (['session/resume'] as const) : []),
      ...(can?.loadSession ? (['session/load'] as const) : []),
    ];
    let lost = savedId && 'it can neither resume nor load a session';
    for (const method of savedId ? ways : []) {
      try {
        this.session.opened(savedId, (await agent.request(method, { ...place, sessionId: savedId })) ?? {});
        return '';
      } catch (error) {
        if (!(error instanceof RequestError) || needsLogin(error)) throw error;
        lost = `it ${this.#refusal(error)}`;
      }
    }
    const session = await agent.request('session/new', place);
    this.session.opened(session.sessionId, session);
    return lost;
  }

  async choose({ name, configId }: Choice, value: string): Promise<void> {
    const { agent } = this.#connection;
    const sessionId = this.session.id;
    if (configId !== undefined) {
      return this.session.readSettings(
        await agent.request('session/set_config_option', { sessionId, configId, value }),
      );
    }
    if (name === MODE_CHOICE) await agent.request('session/set_mode', { sessionId, modeId: value });
    else await agent.request('session/set_model', { sessionId, modelId: value });
    this.session.setCurrent(name, value);
  }

  async prompt(prompt: ContentBlock[]): Promise<PromptResponse> {
    if (this.#ownProcesses.size === 0) this.#ownProcesses = new Set(this.#process.members());
    const response = await this.#connection.agent.request('session/prompt', { sessionId: this.session.id, prompt });
    if (!response) throw new Error('ended its turn without a stop reason');
    return response;
  }

  /** Whether the turn that is under way took it. */
  async steer(prompt: ContentBlock[]): Promise<boolean> {
    const params = { sessionId: this.session.id, prompt, _meta: { steering: { idleBehavior: 'promptRequired' } } };
    const answer = await this.#connection.agent.request('_session/steering', params).catch(() => null);
    return asObject(answer).outcome === 'injected';
  }

  cancel(): void {
    this.#connection.agent.notify('session/cancel', { sessionId: this.session.id }).catch(() => {});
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
}
