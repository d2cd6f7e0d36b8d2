import { closeSync } from 'node:fs';
import type { PolicySignal, SandboxReport } from '../../../protocol/confinement.ts';
import { DATA_DIR_VARIABLE } from '../../../protocol/extensions.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { openPipe } from '../../system/libc.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import type { Environment } from '../settings/secrets.ts';
import { Confinement } from './confinement.ts';
import { type Enclosure, openEnclosure } from './enclosure.ts';
import { sandboxVariables, withoutSecretVariables } from './environment.ts';
import { ignoreHiddenFiles } from './git-excludes.ts';
import { GitWatch } from './guard/git-watch.ts';
import { removeExpiredSetAside } from './guard/set-aside.ts';
import { leaveNewsForHolder } from './holder.ts';
import { aliasMounts, placesToHide, planMounts, type SandboxMount } from './mounts.ts';
import { type AskNetwork, NetworkGate } from './network/gate.ts';
import { SandboxNews, type SandboxNotice } from './news.ts';
import { hubsOf, readSandboxSettings, type SandboxOwner } from './owner.ts';
import { ConfinementPolicy } from './policy/policy.ts';
import { stateFolder } from './policy/state-folder.ts';
import { describeGuarded, WorkspaceSurveyor } from './policy/survey.ts';
import { type ProbeResult, sandboxReportOf } from './probe.ts';
import { type VeiledLaunch, veilCommand } from './veil.ts';
import { type SandboxPrograms, type WrappedCommand, wrapCommand } from './wrap.ts';

const MIN_INSPECTION_GAP_MS = 100;
/** In a large workspace the gap grows, to keep inspections to this share of the time. */
const INSPECTION_SHARE = 1 / 30;

export type ConfinedLaunch = {
  argv: string[];
  cwd: string;
  /** Loses what looks secret. */
  inherited: Environment;
  /** Passed as it is. */
  given: Environment;
  /** How a question about the network names it. */
  command: string;
  /** Another path, hidden otherwise, at which it sees the workspace too. */
  seenAs?: string;
  /** What it gets besides, over all else. */
  mounts?: SandboxMount[];
  /** The one under which it was checked a moment ago. */
  policy: ConfinementPolicy;
};

/** A session's one policy, and the running of commands under it. The policy holds with or without bubblewrap. */
export class SessionSandbox {
  readonly workspace: string;
  readonly news: SandboxNews;
  readonly #worker: SandboxOwner;
  readonly #settings = readSandboxSettings();
  readonly #ask: AskNetwork;
  readonly #surveyor = new WorkspaceSurveyor();
  readonly #running = new Set<Confinement>();
  #probe: ProbeResult = { problem: 'the sandbox has not been tried yet', fix: 'Wait' };
  #rules: PolicySignal = { operation: 'policy', watched_tools: [], unreadable: [], unwritable: [] };
  #opening: Promise<Enclosure> | undefined;
  #enclosure: Enclosure | undefined;
  #inspection: Timer | undefined;
  #revealed: string[] = [];

  constructor(settings: SandboxOwner, ask: AskNetwork, tell: (notice: SandboxNotice) => void) {
    this.news = new SandboxNews(tell);
    this.workspace = realPath(settings.paths.workspace);
    this.#worker = settings;
    this.#ask = ask;
  }

  get report(): SandboxReport {
    return sandboxReportOf(this.#probe);
  }

  /** Whether the session was in Auto mode when the worker was started. */
  get startedInAuto(): boolean {
    return this.#settings.auto === true;
  }

  get isInUse(): boolean {
    return this.#running.size > 0;
  }

  async start(probe: Promise<ProbeResult>): Promise<void> {
    this.#probe = await probe;
  }

  setRules(rules: PolicySignal): void {
    this.#rules = rules;
    this.#inspect();
  }

  /** Takes another agent's own folders off the list of hidden credentials. */
  reveal(paths: string[]): void {
    this.#revealed = paths;
  }

  get isAllApproved(): boolean {
    return this.#rules.approves_all === true;
  }

  isWatched(tool: string): boolean {
    return this.#rules.watched_tools.includes(tool);
  }

  /** For connections that the worker itself makes for the model. They are asked about as a command's are. */
  gateFor(command: string): NetworkGate {
    return new NetworkGate({
      command,
      ask: this.#ask,
      hubs: () => hubsOf(this.#worker, this.#settings),
      onRefusal() {},
    });
  }

  /** As things stand now. Take a new one for each call. */
  policy(): ConfinementPolicy {
    const { config, state } = this.#worker.paths;
    const enclosure = this.#enclosure;
    const conversation = liesWithin(state, this.#worker.paths.workspace) ? undefined : state;
    const own = [config, conversation, enclosure?.staging];
    return new ConfinementPolicy({
      workspace: this.workspace,
      private: [...own, process.env[DATA_DIR_VARIABLE]].flatMap((path) => path || []),
      settings: { ...this.#settings, read: [...this.#settings.read, ...this.#revealed] },
      rules: this.#rules,
      scratch: enclosure ? [enclosure.tmp, enclosure.cache] : [],
      surveyor: this.#surveyor,
    });
  }

  /** Why no command can run confined, or `null` if one can. */
  obstacle(policy: ConfinementPolicy): string | null {
    const { report } = this;
    if (!report.available) return `there is no sandbox: ${report.reason}`;
    if (this.workspace === '/') return 'the workspace is the whole machine';
    const refusal = policy.readRefusal(this.workspace);
    return refusal && `the workspace is hidden: ${refusal}`;
  }

  /** Throws if it cannot be confined. Spawn `wrapped` at once, and call `settle` when it exits or fails to start. */
  async confine(launch: ConfinedLaunch): Promise<{ wrapped: WrappedCommand; confinement: Confinement }> {
    const programs = this.#programs;
    const enclosure = await this.#open(programs);
    const isCurrent = !this.isInUse && launch.policy.scratch.includes(enclosure.tmp);
    // What another command has just planted must not be taken for the user's.
    for (const confinement of this.#running) confinement.inspect();
    const policy = isCurrent ? launch.policy : this.policy();
    const obstacle = this.obstacle(policy);
    if (obstacle) throw new Error(obstacle);

    const { pointedAt, scope, findings } = policy;
    const entries = [...pointedAt.flatMap((path) => describeGuarded(path, 'plain')), ...findings.guarded];
    const guarded = [...new Map(entries.map((entry) => [entry.path, entry])).values()];
    const hidden = placesToHide(policy);
    const git = new GitWatch(policy);
    const readOnly = [...guarded, ...git.frozen.flatMap((path) => describeGuarded(path, 'plain'))];
    const mounts = planMounts(policy, { tmp: enclosure.slashTmp, hidden: [...hidden.keys()], guarded: readOnly });
    if (launch.seenAs) mounts.push(...aliasMounts(mounts, this.workspace, launch.seenAs));
    mounts.push(...(launch.mounts ?? []));
    const confinement = new Confinement({
      baseline: { scope, pointedAt, entries: guarded, keep: stateFolder('set-aside') },
      covered: { hidden, unwritable: policy.ruledUnwritable },
      network: { command: launch.command, ask: this.#ask, hubs: () => hubsOf(this.#worker, this.#settings) },
      surveyor: this.#surveyor,
      git,
      news: this.news,
      restMarkOfAll: () => this.#restMark(),
      tellHolder: (news) => leaveNewsForHolder(enclosure.staging, news),
    });
    const info = openPipe();
    using untilSpawned = new DisposableStack();
    untilSpawned.defer(() => closeSync(info.write));
    confinement.learnInitFrom(info.read);
    this.news.started(launch.command);
    this.#running.add(confinement);
    confinement.resources.defer(() => this.#running.delete(confinement));
    if (this.#running.size === 1) this.#inspectLater(0);

    const { login } = confinement.resources.use(enclosure.proxy.enrol(confinement.gate));
    const proxy = `http://${login}@127.0.0.1:${enclosure.network.greeting}`;
    const environment = {
      ...withoutSecretVariables(launch.inherited, this.#settings.env),
      ...sandboxVariables({ ...enclosure, proxy }),
      ...launch.given,
    };
    const { files, variables } = ignoreHiddenFiles(policy, mounts, environment);
    mounts.push(...files);
    Object.assign(environment, variables);
    const { argv, cwd } = launch;
    const place = { programs, network: enclosure.network.entrance };
    const wrapped = untilSpawned.use(wrapCommand({ ...place, mounts, argv, cwd, environment, infoFd: info.write }));
    const kept = untilSpawned.move();
    return { wrapped: { ...wrapped, [Symbol.dispose]: () => kept.dispose() }, confinement };
  }

  /** For what runs with full rights, but for the hubs' own files. */
  veil(launch: VeiledLaunch): ReturnType<typeof veilCommand> {
    return veilCommand(this.#programs, this.policy(), launch);
  }

  /** Lets confined processes reach a port of the machine's loopback as their own. A hub's is left out. */
  async forward(port: number): Promise<void> {
    const { ports, endpoints } = hubsOf(this.#worker, this.#settings);
    if (ports.includes(port) || endpoints.some((each) => each.port === port)) return;
    await (await this.#open(this.#programs)).forward(port);
  }

  /**
   * Stops the confined processes until the result is disposed of. A guarded file that appears meanwhile is then known
   * not to be theirs: it stays, and they are ended.
   */
  async pause(): Promise<AsyncDisposable> {
    const paused = [...this.#running];
    const resumes = await Promise.all(paused.map((confinement) => confinement.pause()));
    this.#inspect();
    const resume = async (): Promise<void> => {
      this.#inspect();
      await Promise.all(paused.map((confinement) => confinement.ending));
      for (const each of resumes) each();
    };
    return { [Symbol.asyncDispose]: resume };
  }

  /** Without `why`, nobody is told. */
  async endAll(why?: string): Promise<void> {
    await Promise.all([...this.#running].map((confinement) => confinement.end(why)));
  }

  async close(): Promise<void> {
    await this.endAll();
    clearTimeout(this.#inspection);
    const enclosure = await this.#opening?.catch(() => undefined);
    await enclosure?.[Symbol.asyncDispose]();
  }

  get #programs(): SandboxPrograms {
    const probe = this.#probe;
    if (!('programs' in probe)) throw new Error(`there is no sandbox: ${probe.problem}. ${probe.fix}`);
    return probe.programs;
  }

  /** At the first confined command, so that a session without any pays nothing. Anew if the holder was killed. */
  #open(programs: SandboxPrograms): Promise<Enclosure> {
    const open = async (): Promise<Enclosure> => {
      // Made now, because a hidden folder that appears later ends the commands that can see it.
      removeExpiredSetAside(stateFolder('set-aside'));
      const enclosure = await openEnclosure(programs, this.#worker.cacheOf ?? this.workspace);
      this.#enclosure = enclosure;
      const forget = async (): Promise<void> => {
        this.#opening = undefined;
        await this.endAll("the session's network was lost");
        await enclosure[Symbol.asyncDispose]();
      };
      enclosure.network.ended.then(forget).catch((error) => console.error(`Worker: ${errorMessage(error)}`));
      return enclosure;
    };
    this.#opening ??= open().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  #inspect(): void {
    if (this.#running.size === 0) return;
    const startedAt = performance.now();
    try {
      const policy = this.policy();
      for (const confinement of this.#running) confinement.inspect(policy);
    } catch (error) {
      void this.endAll(`its policy could not be read: ${errorMessage(error)}`);
    }
    this.#inspectLater((performance.now() - startedAt) / INSPECTION_SHARE);
  }

  #restMark(): string | null {
    const marks = [...this.#running].map((confinement) => confinement.restMark);
    return marks.includes(null) ? null : marks.join();
  }

  #inspectLater(gapMs: number): void {
    clearTimeout(this.#inspection);
    this.#inspection = setTimeout(() => this.#inspect(), Math.max(MIN_INSPECTION_GAP_MS, gapMs));
  }
}
