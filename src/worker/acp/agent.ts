import {
  type ClientConnection,
  type ContentBlock,
  client,
  type InitializeResponse,
  type NewSessionRequest,
  type PromptCapabilities,
  type PromptResponse,
  RequestError,
  type RequestPermissionOutcome,
  type RequestPermissionRequest,
  type SessionUpdate,
} from '@agentclientprotocol/sdk';
import { asObject, asString } from '../../../protocol/json.ts';
import { hideInWords } from '../../../protocol/secret-text.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { Secrets } from '../settings/secrets.ts';
import { AgentProcess } from './agent-process.ts';
import { type Choice, readChoices } from './choices.ts';

const PROTOCOL_VERSION = 1;
const LOGIN_NEEDED = RequestError.authRequired().code;

/** Hears what an agent does about one prompt. */
export type AgentListener = {
  update(update: SessionUpdate): void;
  permission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionOutcome>;
};

/** One process of an agent, and the one session that the worker holds with it. */
export class Agent {
  sessionId = '';
  choices: Choice[] = [];
  readonly #name: string;
  readonly #cwd: string;
  readonly #secrets: Secrets;
  readonly #process: AgentProcess;
  readonly #connection: ClientConnection;
  /** The processes that it had before any prompt, which a new start would bring back. */
  #ownProcesses = new Set<string>();
  #about: InitializeResponse | undefined;
  /** Without one, updates are dropped. That is what keeps the history which a load replays from being stored again. */
  #listener: AgentListener | null = null;

  constructor(command: string[], cwd: string, secrets: Secrets) {
    this.#name = hideInWords(command).join(' ');
    this.#cwd = cwd;
    this.#secrets = secrets;
    this.#process = new AgentProcess(command, cwd, secrets);
    this.#connection = client({ name: 'simplex-hub' })
      .onNotification('session/update', ({ params: { update } }) => {
        if (update.sessionUpdate === 'config_option_update') this.choices = readChoices(update);
        else this.#listener?.update(update);
      })
      .onRequest('session/request_permission', async ({ params, signal }) => ({
        outcome: (await this.#listener?.permission(params, signal)) ?? { outcome: 'cancelled' },
      }))
      .connect(this.#process.stream);
    void this.#connection.closed.then(() => this.#process.end());
  }

  get alive(): boolean {
    return !this.#connection.signal.aborted;
  }

  get accepts(): PromptCapabilities {
    return this.#about?.agentCapabilities?.promptCapabilities ?? {};
  }

  get canReopen(): boolean {
    const can = this.#about?.agentCapabilities;
    return Boolean(can?.sessionCapabilities?.resume || can?.loadSession);
  }

  /** Whether a process that it started since its first prompt still runs. */
  get hasStartedProcesses(): boolean {
    const own = this.#ownProcesses;
    return own.size > 0 && this.#process.members().some((identity) => !own.has(identity));
  }

  /** Takes up the session `savedId`, or starts a new one. Returns why the saved one is lost, if it is. */
  async open(savedId: string): Promise<string> {
    const { agent } = this.#connection;
    this.#about = await agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
      clientInfo: { name: 'simplex-hub', version: VERSION },
    });
    const { protocolVersion, agentCapabilities: can } = this.#about;
    if (protocolVersion !== PROTOCOL_VERSION) {
      throw new Error(`speaks version ${protocolVersion} of the protocol, and the worker ${PROTOCOL_VERSION}`);
    }

    const place: NewSessionRequest = { cwd: this.#cwd, mcpServers: [] };
    const ways = [
      ...(can?.sessionCapabilities?.resume ? (['session/resume'] as const) : []),
      ...(can?.loadSession ? (['session/load'] as const) : []),
    ];
    let lost = savedId && 'it can neither resume nor load a session';
    for (const method of savedId ? ways : []) {
      try {
        this.choices = readChoices((await agent.request(method, { ...place, sessionId: savedId })) ?? {});
        this.sessionId = savedId;
        return '';
      } catch (error) {
        if (!(error instanceof RequestError) || error.code === LOGIN_NEEDED) throw error;
        lost = `it ${this.#refusal(error)}`;
      }
    }
    const session = await agent.request('session/new', place);
    this.sessionId = session.sessionId;
    this.choices = readChoices(session);
    return lost;
  }

  async choose(choice: Choice, value: string): Promise<void> {
    const { agent } = this.#connection;
    const { sessionId } = this;
    const { configId } = choice;
    if (configId === undefined) {
      await agent.request('session/set_model', { sessionId, modelId: value });
      choice.current = value;
    } else this.choices = readChoices(await agent.request('session/set_config_option', { sessionId, configId, value }));
  }

  async prompt(prompt: ContentBlock[], listener: AgentListener): Promise<PromptResponse> {
    this.#listener = listener;
    if (this.#ownProcesses.size === 0) this.#ownProcesses = new Set(this.#process.members());
    try {
      const response = await this.#connection.agent.request('session/prompt', { sessionId: this.sessionId, prompt });
      if (!response) throw new Error('ended its turn without a stop reason');
      return response;
    } finally {
      this.#listener = null;
    }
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
    if (!this.alive) await this.#process.end();
    const what = error instanceof RequestError ? this.#refusal(error) : errorMessage(error);
    const { stderr } = this.#process;
    return this.#secrets.redact(`The agent "${this.#name}" ${what}${stderr && `\nIts stderr ends with:\n${stderr}`}`);
  }

  #refusal({ code, message, data }: RequestError): string {
    const { details, message: more } = asObject(data);
    const words = [data, details, more].map(asString).filter(Boolean);
    const unworded = words.length === 0 && Object.keys(asObject(data)).length > 0;
    const detail = unworded ? JSON.stringify(data) : words.find((text) => !message.includes(text));
    const said = clipBytes(this.#secrets.redact(detail ? `${message}: ${detail}` : message), 2000);
    if (code !== LOGIN_NEEDED) return `answered: ${said}`;
    const ways = (this.#about?.authMethods ?? []).map(({ name, description }) => `\n- ${description || name}`);
    const advice = "Log in to it in a terminal, or put its key in the hub's environment.";
    return `needs a login (${said}). ${advice}${ways.length > 0 ? ` It offers:${ways.join('')}` : ''}`;
  }
}
