import { CALL_POLICY, type PolicySignal } from '../../../protocol/confinement.ts';
import type { InputPart } from '../../../protocol/content.ts';
import { BUDGET, type BudgetSignal, CONVERSATION_REWIND, STEERING } from '../../../protocol/extensions.ts';
import type { OptionCategory, SlashCommand } from '../../../protocol/worker-data.ts';
import type { Engine, EngineHost, ModelChoices, Run, RunResult } from '../engine/engine.ts';
import { askAboutConnection } from '../engine/network-question.ts';
import { Equipment } from '../equipment/equipment.ts';
import { ProcessTable } from '../processes/process-table.ts';
import { loadPrompts } from '../prompts/load.ts';
import type { ProbeResult } from '../sandbox/probe.ts';
import { SessionSandbox } from '../sandbox/sandbox.ts';
import type { Secrets } from '../settings/secrets.ts';
import { autoCompactState } from './context-keeper.ts';
import { modalityAssistTool } from './modality-assist.ts';
import { type ModelAgent, ModelRun } from './model-run.ts';
import { loadModels } from './models.ts';
import type { Spending } from './spending.ts';

/** The engine that drives a model with the worker's own tools. */
export class ModelEngine implements Engine {
  readonly capabilities = ['context-compact', 'auto-compact', STEERING, BUDGET, CALL_POLICY];
  readonly secrets: Secrets;
  readonly #agent: ModelAgent;
  readonly #processes: ProcessTable;
  readonly #probe: Promise<ProbeResult>;
  readonly #spending: Spending;
  #latest: ModelRun | null = null;
  #latestRun: Run | null = null;

  constructor(host: EngineHost, probe: Promise<ProbeResult>) {
    const { settings, conversation } = host;
    const { driver: provider, assistant, secrets, spending } = loadModels(host);
    this.secrets = secrets;
    this.#spending = spending;
    const prompts = loadPrompts(settings);
    const sandbox = new SessionSandbox(
      settings,
      (question, withdrawn) => askAboutConnection(this.#latestRun, this.#agent.sandbox.workspace, question, withdrawn),
      ({ kind, message }) => host.emit('sandbox_notice', { kind, message: secrets.redact(message) }),
    );
    if (settings.persistence.enabled) this.capabilities.push(CONVERSATION_REWIND);
    this.#probe = probe;
    this.#processes = new ProcessTable(secrets.commandEnvironment, sandbox, ({ id, exitCode }) => {
      // That a worker's processes end with it goes without saying, and its journal may be closed by now.
      if (!host.stopping.aborted) host.emit('process_ended', { session_id: id, exit_code: exitCode });
    });
    const looking = assistant ? [modalityAssistTool(assistant, host.emit)] : [];
    const equipment = new Equipment(host, { sandbox, processes: this.#processes, secrets }, looking);
    this.#agent = { host, provider, prompts, equipment, sandbox };

    const { state } = conversation;
    if (state.system_prompt.sections.length === 0) state.system_prompt.sections = prompts.system;
  }

  start(): Promise<void> {
    return this.#agent.sandbox.start(this.#probe);
  }

  setPolicy(policy: PolicySignal): void {
    this.#agent.sandbox.setRules(policy);
  }

  setBudget(budget: BudgetSignal): void {
    this.#spending.setBudget(budget);
  }

  status(): ReturnType<Engine['status']> {
    const { host, sandbox, equipment } = this.#agent;
    const { serversDown } = equipment;
    const { memory_retention } = host.settings.persistence;
    return {
      memory_retention,
      auto_compact: autoCompactState(host, this.#latest?.keeper),
      sandbox: sandbox.report,
      ...(serversDown.length > 0 && { mcp_down: serversDown }),
    };
  }

  keepAwake(): string | null {
    return this.#processes.isBusy ? 'a background process is still running' : null;
  }

  modelOptions(): OptionCategory {
    return this.#agent.provider.options();
  }

  commands(): SlashCommand[] {
    return this.#agent.equipment.commands();
  }

  expand(content: InputPart[]): InputPart[] {
    return this.#agent.equipment.expand(content);
  }

  choose(choices: ModelChoices): void {
    this.#agent.provider.choose(choices);
  }

  async run(run: Run): Promise<RunResult> {
    this.#latestRun = run;
    this.#spending.beginRun();
    this.#latest = new ModelRun(this.#agent, run);
    const result = await this.#latest.finish();
    await this.#processes.cancelled();
    return result;
  }

  async close(): Promise<void> {
    await Promise.all([this.#processes.close(), this.#agent.equipment.close()]);
    await this.#agent.sandbox.close();
  }
}
