import { addAbortListener } from 'node:events';
import { join } from 'node:path';
import { distance } from 'fastest-levenshtein';
import type { NetworkArguments } from '../../../protocol/confinement.ts';
import { hideInWords } from '../../../protocol/secret-text.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { agentNamedBy, KNOWN_AGENTS } from '../../agents/known.ts';
import type { AgentProfile } from '../../agents/profile.ts';
import type { EngineHost } from '../engine/engine.ts';
import type { Destination } from '../sandbox/network/addresses.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import type { AgentSettings } from '../settings/schema.ts';
import type { Secrets } from '../settings/secrets.ts';
import { Agent } from './agent.ts';
import type { AgentSite } from './call-facts.ts';
import { type HookServer, openHookServer } from './hook-server.ts';
import { KeyRelay } from './key-relay.ts';
import type { AgentServers } from './mcp-servers.ts';
import type { ProjectTrust } from './project-trust.ts';
import { needsLogin } from './refusals.ts';
import { savedSession } from './saved-session.ts';
import { AgentStarter, MissingProgram } from './starter.ts';

export type KeeperOptions = {
  host: EngineHost;
  settings: AgentSettings;
  sandbox: SessionSandbox;
  secrets: Secrets;
  servers: AgentServers;
  trust: ProjectTrust;
  onOptions(): void;
  onUnprompted(): void;
  warn(message: string): void;
};

/** Keeps one process of the session's agent running: it finds out which agent that is, and starts it as the mode asks. */
export class AgentKeeper {
  /** The latest, which may have ended. */
  agent: Agent | undefined;
  /** `undefined` for an agent that we do not know. */
  profile: AgentProfile | undefined;
  /** Whether the latest was started with the repository's settings. */
  obeysProject = false;
  /** Its command, as messages give it. */
  readonly name: string;
  readonly #options: KeeperOptions;
  readonly #keyRelay = new KeyRelay(async (destination) => {
    if (!this.agent?.alive) throw new Error('The agent has ended.');
    await this.agent.confinement?.gate.admit(destination);
  });
  #hook: HookServer | undefined;
  #starter: AgentStarter | undefined;
  #allowed: Destination[] = [];
  #wantsLogin = false;
  #resting: Promise<AsyncDisposable> | undefined;

  constructor(options: KeeperOptions) {
    this.#options = options;
    this.name = hideInWords(options.settings.command).join(' ');
    this.profile = agentNamedBy(options.settings.command);
  }

  get site(): AgentSite {
    const isConfined = this.agent?.confinement !== undefined;
    return { sandbox: this.#options.sandbox, isConfined, stateFolders: this.#starter?.stateFolders ?? [] };
  }

  get isResting(): boolean {
    return this.#resting !== undefined;
  }

  get hidesHub(): boolean {
    return this.#starter?.hidesHub ?? false;
  }

  /** Whether the confined agent may connect there unasked. */
  isModelHost({ host, port }: NetworkArguments): boolean {
    return this.#allowed.some((each) => each.host === host && each.port === port);
  }

  /**
   * Stops a confined agent's processes until the next run. While they can run, a file that the user makes in a guarded
   * place cannot be told from one of theirs, and would be set aside. So a run is over only once this has resolved.
   */
  async rest(): Promise<void> {
    const { agent } = this;
    if (!agent?.alive || !agent.confinement || agent.relay.isHolding || agent.hasStartedProcesses) return;
    this.#resting ??= this.#options.sandbox.pause();
    await this.#resting;
  }

  /** The agent that runs, if it is confined as asked, or else a new one. */
  async ready(wantsConfinement: boolean, signal: AbortSignal): Promise<Agent> {
    await this.#wake();
    const isConfined = wantsConfinement && this.#options.sandbox.report.available;
    const { agent } = this;
    const fits = agent?.alive && Boolean(agent.confinement) === isConfined && !agent.confinement?.isOver;
    return agent && fits ? agent : this.#launch(isConfined, signal);
  }

  async end(): Promise<void> {
    await this.#wake();
    await this.agent?.end();
  }

  async close(): Promise<void> {
    await this.end();
    this.#hook?.[Symbol.dispose]();
    this.#keyRelay[Symbol.dispose]();
  }

  async #wake(): Promise<void> {
    await (await this.#resting)?.[Symbol.asyncDispose]();
    this.#resting = undefined;
  }

  async #launch(isConfined: boolean, stop: AbortSignal): Promise<Agent> {
    const patience = this.#options.settings.start_timeout_ms;
    const silence = new Error(`did not open a session within ${patience} ms. Is that the command for its ACP mode?`);
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(silence), patience);
    const signal = AbortSignal.any([stop, late.signal]);
    let agent: Agent | undefined;
    using _ = addAbortListener(signal, () => agent?.end(late.signal.reason));
    try {
      for (let isGuess = true; ; isGuess = false) {
        await this.agent?.end();
        agent = await this.#start(isConfined, signal);
        if (signal.aborted) await agent.end(late.signal.reason);
        const name = await agent.greet();
        this.profile = KNOWN_AGENTS.find(({ reportsAs }) => reportsAs === name);
        if (this.profile === agent.profile && (await this.#open(agent))) return agent;
        if (this.profile !== agent.profile && !isGuess) throw new Error(`changed its name to "${name}"`);
      }
    } catch (error) {
      await agent?.end();
      throw new Error(agent ? await agent.explain(error) : this.#whyNotStarted(error), { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }

  /** False if it should be started once more, this time with a key in place of a login. */
  async #open(agent: Agent): Promise<boolean> {
    const { host, warn } = this.#options;
    try {
      const lost = await agent.open(savedSession(host).sessionId, this.#options.servers.all);
      if (lost) warn(`The agent does not remember the conversation so far: ${lost}.`);
      return true;
    } catch (error) {
      const mayRetry = needsLogin(error) && agent.profile !== undefined && !this.#wantsLogin;
      this.#wantsLogin = mayRetry;
      if (!mayRetry) throw error;
      return false;
    }
  }

  async #start(isConfined: boolean, signal: AbortSignal): Promise<Agent> {
    const { host, settings, sandbox, secrets, onOptions, onUnprompted } = this.#options;
    this.#hook ??= await openHookServer(async (input, withdrawn) => {
      const call = this.agent?.profile?.readHook?.(input);
      const answer = call && (await this.agent?.relay.ask((listener) => listener.hook(call, withdrawn)));
      return answer === null && call ? null : (answer ?? 'no run is there to ask in');
    });
    const folder = join(host.settings.paths.session, 'agent');
    this.#starter ??= new AgentStarter({
      settings,
      sandbox,
      secrets,
      hook: this.#hook,
      keyRelay: this.#keyRelay,
      folder,
    });
    const profile = this.profile;
    const serverUrls = this.#options.servers.all.flatMap((server) => ('url' in server ? [server.url] : []));
    this.obeysProject = false;
    const withheld = isConfined ? undefined : this.#options.trust.withheldFrom(profile);
    this.obeysProject = withheld === undefined;
    const started = await this.#starter.start({
      serverUrls,
      keyNames: profile?.keyNames ?? [],
      dialect: profile,
      isConfined,
      withheld,
      wantsLogin: this.#wantsLogin,
      signal,
    });
    this.#allowed = started.allowed;
    const cwd = sandbox.workspace;
    this.agent = new Agent({ name: this.name, profile, started, cwd, secrets, onOptions, onUnprompted });
    return this.agent;
  }

  #whyNotStarted(error: unknown): string {
    if (!(error instanceof MissingProgram)) {
      return this.#options.secrets.redact(`The agent "${this.name}" ${errorMessage(error)}`);
    }
    if (this.profile?.program.test(error.program)) return `${error.message} Install it with: ${this.profile.install}`;
    const meant = KNOWN_AGENTS.find(({ command: [program = ''] }) => distance(program, error.program) <= 2);
    return `${error.message} ${meant ? `Did you mean "${meant.command.join(' ')}"?` : 'Install it, or give its full path.'}`;
  }
}
