import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { JsonObject } from '../../../protocol/json.ts';
import { quoteWord } from '../../../protocol/shell-quoting.ts';
import { HOOK_FLAG } from '../../agents/hook.ts';
import { STORED_KEY_PREFIX } from '../../agents/known.ts';
import type { AgentDialect, LaunchPlan, WithheldProject } from '../../agents/profile.ts';
import { isLoopback } from '../../system/addresses.ts';
import { realPath } from '../../system/real-path.ts';
import { selfCommand } from '../../system/self.ts';
import type { SandboxMount } from '../sandbox/mounts.ts';
import { type Destination, destinationOf, evidentAddresses } from '../sandbox/network/addresses.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import type { AgentSettings } from '../settings/schema.ts';
import type { Environment, Secrets } from '../settings/secrets.ts';
import { AgentProcess, type Wrapper } from './agent-process.ts';
import type { HookServer } from './hook-server.ts';
import type { KeyRelay } from './key-relay.ts';
import { stateMounts } from './state-mounts.ts';

export type StarterOptions = {
  settings: AgentSettings;
  sandbox: SessionSandbox;
  secrets: Secrets;
  hook: HookServer;
  keyRelay: KeyRelay;
  /** For the files that an agent is started with. */
  folder: string;
};

export type StartRequest = {
  dialect: AgentDialect | undefined;
  isConfined: boolean;
  withheld: WithheldProject | undefined;
  wantsLogin: boolean;
  keyNames: string[];
  /** Of the MCP servers that it will be given. */
  serverUrls: string[];
  signal: AbortSignal;
};

/** `allowed` is where it may connect unasked, if it is confined. */
export type StartedAgent = {
  process: AgentProcess;
  sessionMeta: JsonObject | undefined;
  allowed: Destination[];
  keyName: string | undefined;
  hasKey: boolean;
};

function withValues(variables: Environment = {}): Environment {
  return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
}

/** Starts an agent's process as its dialect asks: confined, or else with the hub's files hidden where that can be done. */
export class AgentStarter {
  /** The folders that the latest agent keeps its state in. */
  stateFolders: string[] = [];
  readonly #options: StarterOptions;
  readonly #environment: Environment = {};
  readonly #storedKeys: Record<string, string> = {};

  constructor(options: StarterOptions) {
    this.#options = options;
    for (const [name, value = ''] of Object.entries(options.secrets.commandEnvironment)) {
      if (name.startsWith(STORED_KEY_PREFIX)) this.#storedKeys[name.slice(STORED_KEY_PREFIX.length)] = value;
      else this.#environment[name] = value;
    }
  }

  get hidesHub(): boolean {
    return this.#options.sandbox.report.available && this.#options.settings.hide_hub_files;
  }

  async start(request: StartRequest): Promise<StartedAgent> {
    const { settings, sandbox, folder, keyRelay } = this.#options;
    const { dialect, isConfined, withheld, wantsLogin, signal } = request;
    const environment = this.#environment;
    this.stateFolders = (dialect?.stateFolders(environment) ?? []).map(({ path }) => realPath(path));
    sandbox.reveal(this.stateFolders);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    keyRelay.reset();
    const plan = await dialect?.launch({
      ...{ command: settings.command, model: settings.model, workspace: sandbox.workspace },
      ...{ environment, storedKeys: this.#storedKeys, isConfined, withheld, wantsLogin },
      standIn: (real, options) => (isConfined || options?.always ? keyRelay.standIn(real) : real),
      hook: [...selfCommand(), 'worker', HOOK_FLAG].map(quoteWord).join(' '),
      write(name, text) {
        writeFileSync(join(folder, name), text, { mode: 0o700 });
        return realPath(join(folder, name));
      },
      query: async (command, variables) => (await this.#spawn(command, { variables }, request)).output(signal),
    });
    const allowed = [...(plan?.addresses ?? []), ...request.serverUrls].flatMap(
      (address) => destinationOf(URL.parse(address)) ?? [],
    );
    if (isConfined) {
      // A proxy is not used for this machine's own loopback, which a model such as Ollama listens on.
      const local = allowed.filter(({ host }) => evidentAddresses(host)?.some(isLoopback));
      const own = [this.#options.hook.port, keyRelay.port ?? []].flat();
      for (const port of [...own, ...local.map((each) => each.port)]) await sandbox.forward(port);
    }
    signal.throwIfAborted();
    const process = await this.#spawn([...settings.command, ...(plan?.arguments ?? [])], plan ?? {}, request);
    const keyName = Object.keys(this.#storedKeys).find((name) => plan?.variables?.[name] !== undefined);
    const hasKey = keyName !== undefined || request.keyNames.some((name) => environment[name]);
    return { process, sessionMeta: plan?.sessionMeta, allowed, keyName, hasKey };
  }

  #spawn([program = '', ...words]: string[], plan: LaunchPlan, request: StartRequest): Promise<AgentProcess> {
    const { sandbox, secrets, hook } = this.#options;
    const cwd = sandbox.workspace;
    const executable = Bun.which(program, { PATH: this.#environment.PATH ?? '', cwd });
    if (!executable) throw new MissingProgram(program);
    const own = (plan.secrets ?? []).map((name) => [name, this.#environment[name]]);
    const given = withValues({
      ...Object.fromEntries(own),
      ...withValues(plan.variables),
      ...hook.variables,
      PWD: cwd,
    });
    return AgentProcess.start(this.#wrapper([executable, ...words], given, request), secrets);
  }

  #wrapper(argv: string[], variables: Environment, { dialect, isConfined }: StartRequest): Wrapper {
    const { sandbox, folder } = this.#options;
    const cwd = sandbox.workspace;
    const inherited = this.#environment;
    const needed = [folder, ...selfCommand().slice(0, 1)].map((path) => realPath(path));
    const mounts = needed.map((path): SandboxMount => ({ kind: 'readable', path }));
    return async (mark) => {
      const given = { ...variables, ...mark };
      const env = { ...inherited, ...given };
      if (!isConfined) return { cwd, ...(this.hidesHub ? sandbox.veil({ argv, env, mounts }) : { argv, env }) };
      mounts.push(...(dialect?.stateFolders(inherited) ?? []).flatMap(stateMounts));
      const launch = { argv, cwd, inherited, given, mounts, command: 'the agent', policy: sandbox.policy() };
      const { wrapped, confinement } = await sandbox.confine(launch);
      return { ...wrapped, cwd: '/', env: mark, confinement };
    };
  }
}

export class MissingProgram extends Error {
  constructor(readonly program: string) {
    super(`The agent's command "${program}" was not found${program.includes('/') ? '' : " on the hub's PATH"}.`);
  }
}
