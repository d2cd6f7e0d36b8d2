import {
  AGENT_CONFINEMENT,
  CALL_POLICY,
  type NetworkArguments,
  type PolicySignal,
} from '../../../protocol/confinement.ts';
import { STEERING, UNPROMPTED_PREFIX } from '../../../protocol/extensions.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { OptionCategory, SlashCommand } from '../../../protocol/worker-data.ts';
import type { Engine, EngineHost, ModelChoices, Run, RunResult } from '../engine/engine.ts';
import { askAboutConnection } from '../engine/network-question.ts';
import type { SandboxNotice } from '../sandbox/news.ts';
import type { ProbeResult } from '../sandbox/probe.ts';
import { SessionSandbox } from '../sandbox/sandbox.ts';
import { type AgentSettings, agentSchema } from '../settings/schema.ts';
import { agentSecrets } from '../settings/secrets.ts';
import type { CallVerdict } from '../wire/confirm.ts';
import type { Agent } from './agent.ts';
import { MODE_CHOICE } from './choices.ts';
import { AgentExchange, CANCELLED, failed } from './exchange.ts';
import { AgentKeeper } from './keeper.ts';
import { AgentServers } from './mcp-servers.ts';
import { ProjectTrust, UnapprovedProject } from './project-trust.ts';
import { savedSession, saveSession } from './saved-session.ts';
import { whatIsUngated } from './ungated.ts';

type Ending = Omit<RunResult, 'exchanges'>;

/** The engine that runs another agent, over the Agent Client Protocol. One that ends is started again by the next run. */
export class AcpEngine implements Engine {
  readonly capabilities = [CALL_POLICY, AGENT_CONFINEMENT, STEERING];
  readonly #host: EngineHost;
  readonly #settings: AgentSettings;
  readonly secrets = agentSecrets(process.env);
  readonly #probe: Promise<ProbeResult>;
  readonly #sandbox: SessionSandbox;
  readonly #keeper: AgentKeeper;
  readonly #servers: AgentServers;
  readonly #trust: ProjectTrust;
  /** What the operator chose. A new process of the agent is told again. */
  readonly #chosen = new Map<string, string>();
  /** Told with the next run, where a person will look. */
  readonly #warnings = new Set<string>();
  #latestRun: Run | null = null;
  /** The request that the hub should make, so that what the agent does by itself is a run. */
  #unprompted: string | undefined;
  #exchange: AgentExchange | undefined;
  #isStarted = false;
  #hasChosenModel = false;
  /** It wanted a connection before there was a run to ask in, as an MCP server that fetches itself does. */
  #wentUnheard = false;

  constructor(host: EngineHost, probe: Promise<ProbeResult>) {
    this.#host = host;
    this.#settings = host.settings.file.read(agentSchema).acp;
    this.#probe = probe;
    this.#sandbox = new SessionSandbox(
      host.settings,
      (question, withdrawn) => this.#askNetwork(question, withdrawn),
      (notice) => this.#tell(notice),
    );
    const warn = (message: string): void => void this.#warnings.add(message);
    this.#servers = new AgentServers({ sandbox: this.#sandbox, secrets: this.secrets, warn });
    this.#trust = new ProjectTrust({ sandbox: this.#sandbox, warn });
    this.#keeper = new AgentKeeper({
      ...{ host, settings: this.#settings, sandbox: this.#sandbox, secrets: this.secrets },
      servers: this.#servers,
      trust: this.#trust,
      warn,
      onOptions: () => this.#isStarted && host.optionsChanged(),
      onUnprompted: () => {
        this.#unprompted = UNPROMPTED_PREFIX + crypto.randomUUID();
        host.statusChanged();
      },
    });
  }

  async start(): Promise<void> {
    await this.#sandbox.start(this.#probe);
    try {
      this.#chooseConfiguredModel(await this.#keeper.ready(this.#sandbox.startedInAuto, this.#host.stopping));
    } catch (error) {
      // Only a run can ask about that.
      if (!(error instanceof Error && error.cause instanceof UnapprovedProject)) throw error;
    }
    const mode = savedSession(this.#host).mode || (this.#settings.plan ? 'plan' : '');
    if (mode) this.#chosen.set(MODE_CHOICE, mode);
    this.#isStarted = true;
    await this.#keeper.rest();
  }

  status(): ReturnType<Engine['status']> {
    const { profile, hidesHub } = this.#keeper;
    const sandbox = this.#sandbox.report;
    const ungated = whatIsUngated({ profile, hidesHub, sandbox });
    return { sandbox, ungated, unprompted: this.#unprompted };
  }

  setPolicy(policy: PolicySignal): void {
    this.#sandbox.setRules(policy);
  }

  keepAwake(): string | null {
    const { agent } = this.#keeper;
    if (!agent?.alive) return null;
    if (agent.relay.isHolding) return 'the agent is at work';
    const remembers = agent.session.id === savedSession(this.#host).sessionId;
    if (remembers && !agent.canReopen) return 'the agent cannot load its session again';
    return agent.hasStartedProcesses ? 'a process that the agent started is still running' : null;
  }

  modelOptions(): OptionCategory {
    const choices = (this.#keeper.agent?.session.choices ?? []).filter(
      ({ name, options }) => name !== MODE_CHOICE || options.length > 1,
    );
    const current = choices.map(({ name, options, current }) => {
      const usual = name === MODE_CHOICE && !options.includes(current) ? options[0] : current;
      return [name, this.#chosen.get(name) ?? usual];
    });
    return { available: choices.map(({ name, options }) => ({ name, options })), current: Object.fromEntries(current) };
  }

  commands(): SlashCommand[] {
    return this.#keeper.agent?.session.commands ?? [];
  }

  choose(choices: ModelChoices): void {
    for (const [name, value] of Object.entries(choices)) this.#chosen.set(name, String(value));
  }

  async run(run: Run): Promise<RunResult> {
    this.#latestRun = run;
    this.#unprompted = undefined;
    const ending = await this.#attempt(run).catch((error): Ending => failed(errorMessage(error), 'other', true));
    await this.#keeper.rest();
    const exchanges = this.#host.conversation.state.loop?.completed_exchanges ?? 0;
    return { ...ending, ...(run.signal.aborted && { ...CANCELLED, failure: undefined }), exchanges };
  }

  async close(): Promise<void> {
    await this.#keeper.close();
    await this.#sandbox.close();
  }

  #chooseConfiguredModel(agent: Agent): void {
    const { model } = this.#settings;
    if (!model || this.#hasChosenModel) return;
    const offered = agent.session.choices.find(({ name }) => name === 'model')?.options;
    if (!offered) this.#warnings.add(`The agent offers no choice of model, so it uses its own instead of "${model}".`);
    else if (offered.includes(model)) this.#chosen.set('model', this.#chosen.get('model') ?? model);
    else throw new Error(`The agent has no model "${model}". It offers: ${offered.join(', ')}`);
    this.#hasChosenModel = true;
  }

  async #attempt(run: Run): Promise<Ending> {
    const host = this.#host;
    const { secrets } = this;
    const isUnprompted = run.execution.request_id.startsWith(UNPROMPTED_PREFIX);
    // Work that is under way is recorded to its end as it began, confined or not.
    const working = this.#keeper.agent?.relay.isHolding && isUnprompted ? this.#keeper.agent : undefined;
    if (isUnprompted && !working) return { status: 'completed', error: '' };
    const hasOtherServers = !working && (await this.#servers.follow(run));
    const hasOtherSettings = !working && (await this.#followProject(run));
    if (this.#wentUnheard || hasOtherServers || hasOtherSettings) await this.#keeper.end();
    this.#wentUnheard = false;
    const agent = working ?? (await this.#keeper.ready(run.isConfined, run.signal));
    this.#chooseConfiguredModel(agent);
    for (const message of this.#warnings) host.emit('error', { message: secrets.redact(message) });
    this.#warnings.clear();
    agent.confinement?.gate.forget();

    const { site } = this.#keeper;
    const cancelTimeoutMs = this.#settings.cancel_timeout_ms;
    const exchange = new AgentExchange({ host, run, agent, site, secrets, cancelTimeoutMs });
    this.#exchange = exchange;
    const ending = await exchange.run(isUnprompted, () => this.#applyChoices(agent));
    // Only a new process is sure to see a new login.
    if (ending.failure?.cause === 'key') await agent.end();
    const { context, totalUsd } = exchange.turn;
    const choices = this.#followMode(agent, ending);
    const mode = this.#chosen.get(MODE_CHOICE);
    if (mode && mode !== savedSession(host).mode) saveSession(host, { mode });
    return { ...ending, context, usd: this.#spent(totalUsd), choices };
  }

  /** Whether the agent must start anew, to obey the repository's settings or to stop that. Confined, it always may. */
  async #followProject(run: Run): Promise<boolean> {
    if (run.isConfined && this.#sandbox.report.available) return false;
    return (await this.#trust.follow(this.#keeper.profile, run)) !== this.#keeper.obeysProject;
  }

  /** The agent counts for its whole session, or else from its own start. */
  #spent(total: number | undefined): number | undefined {
    if (total === undefined) return undefined;
    const before = savedSession(this.#host).usd;
    saveSession(this.#host, { usd: total });
    return total >= before ? total - before : total;
  }

  /** An agent leaves plan mode by itself once its plan is accepted, and must not be put back. */
  #followMode({ session: { mode, choices } }: Agent, { status }: Ending): ModelChoices | undefined {
    const isOffered = choices.some(({ name, options }) => name === MODE_CHOICE && options.includes(mode ?? ''));
    const chosen = this.#chosen.get(MODE_CHOICE);
    if (!mode || !isOffered || status === 'failed' || chosen === undefined || chosen === mode) return undefined;
    this.#chosen.set(MODE_CHOICE, mode);
    return { [MODE_CHOICE]: mode };
  }

  /** The model goes first, since it decides which other choices there are. */
  async #applyChoices(agent: Agent): Promise<void> {
    for (const name of new Set(['model', MODE_CHOICE, ...this.#chosen.keys()])) {
      const choice = agent.session.choices.find((each) => each.name === name);
      if (!choice?.options.includes(this.#chosen.get(name) ?? '')) this.#chosen.delete(name);
      if (!choice) continue;
      const isStray = name === MODE_CHOICE && !choice.options.includes(choice.current);
      const value = this.#chosen.get(name) ?? (isStray ? choice.options[0] : undefined);
      if (value !== undefined && choice.current !== value) await agent.choose(choice, value);
    }
  }

  async #askNetwork(question: NetworkArguments, withdrawn: AbortSignal): Promise<CallVerdict> {
    if (this.#keeper.isModelHost(question)) return { decision: 'approved', access: 'confined' };
    if (this.#keeper.profile?.telemetry?.includes(question.host)) return { decision: 'cancelled' };
    this.#wentUnheard ||= !this.#latestRun;
    const command = this.#exchange?.turn.runningCommands.join('\n') || this.#keeper.name;
    return askAboutConnection(this.#latestRun, this.#sandbox.workspace, { ...question, command }, withdrawn);
  }

  /** An agent that is ended at rest loses nothing, and the next run starts it again. */
  #tell({ kind, message }: SandboxNotice): void {
    if (kind === 'ended' && this.#keeper.isResting) return;
    this.#host.emit('sandbox_notice', { kind, message: this.secrets.redact(message) });
  }
}
