import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { Verdict } from '../../../../protocol/approvals.ts';
import type { CheckResult } from '../../../../protocol/changes.ts';
import { CONFINED_JOB_FLAG, type ConfinedJob, type ConfinedJobNews } from '../../../../protocol/confined-job.ts';
import { SANDBOX_VARIABLE, type SandboxSettings } from '../../../../protocol/confinement.ts';
import { DATA_DIR_VARIABLE } from '../../../../protocol/extensions.ts';
import { parseJson } from '../../../../protocol/json.ts';
import { POD_CHECK_PATH } from '../../../../protocol/kubernetes.ts';
import { MCP_VARIABLE } from '../../../../protocol/mcp.ts';
import { readCall } from '../../../../protocol/read-events.ts';
import { errorMessage } from '../../../../protocol/text.ts';
import type { Logger } from '../../../system/logger.ts';
import { selfCommand } from '../../../system/self.ts';
import type { Approvals } from '../../approvals/approvals.ts';
import { policyOf } from '../../approvals/policy-feed.ts';
import type { Rules } from '../../approvals/rules.ts';
import type { Sites } from '../../approvals/sites.ts';
import { checkoutFolderOf } from '../../checkouts/plan-checkout.ts';
import type { Task } from '../../checkouts/task.ts';
import { variablesOf } from '../../config/providers.ts';
import type { SessionFiles } from '../../config/session-files.ts';
import { launchDestinationOf } from '../../launch/container/command.ts';
import type { Command } from '../../launch/interface/launcher.ts';
import { launcherOf } from '../../launch/launchers.ts';
import { templateOf } from '../../launch/workspace.ts';
import { checkoutWorkspace } from '../../sessions/checkout-record.ts';
import { isAlive } from '../../sessions/process-record.ts';
import { isStartedElsewhere, type SessionState } from '../../sessions/session.ts';
import { type PodCheckOptions, PodChecks } from './in-pod.ts';
import { runCheckProcess, TETHERED_CHECK, withoutGitPlaces } from './process.ts';
import { commitCheckTree, fillCheckTree, removeCheckFolder } from './tree.ts';

const WAKE_WAIT_MS = 60_000;
/** About the shell around the check, which ends its own process group. */
const KUBECTL_LAST_WORDS = /command terminated with exit code 137\n$/;

export type CheckRunnerOptions = PodCheckOptions & {
  dataDir: string;
  timeoutMs: number;
  environment: Record<string, string>;
  files: SessionFiles;
  approvals: Approvals;
  rules: Rules;
  sites: Sites;
  logger: Logger;
  sandboxSettings(): SandboxSettings;
};

export type CheckCall = {
  command: string;
  /** The caller gave it, and it is not the project's. */
  isOwnWord: boolean;
  signal: AbortSignal;
  /** Gives the checkout the merged files too, or says why it cannot. */
  levelCheckout(): Promise<string | null>;
  onOutput(output: string): void;
  whileAsking(answer: Promise<Verdict>): Promise<Verdict>;
};

/** A `refusal` says why it did not run. */
export type CheckOutcome = CheckResult | { refusal: string };
type Attempt = CheckOutcome | { noSandbox: string };

/** Runs a check where the agent's code may run: in its pod or container, or else confined, or else with a person's leave. */
export class CheckRunner {
  readonly #clearing = new WeakMap<SessionState, Promise<void>>();

  readonly #pods: PodChecks;

  constructor(private readonly options: CheckRunnerOptions) {
    this.#pods = new PodChecks(options);
  }

  /** Makes the tree that `run` then uses. Needs the task's turn. */
  async prepare(task: Task, merged: { tip: string; tree: string }): Promise<void> {
    await this.clear(task.session);
    if (this.options.files.launchOf(task.session).launcher.kind === 'kubernetes')
      return this.#pods.expect(task.session, merged);
    await fillCheckTree(task, join(this.#folderOf(task.session), 'workspace'), await commitCheckTree(task, merged));
  }

  hasLeftovers(session: SessionState): boolean {
    return existsSync(this.#folderOf(session)) || existsSync(this.#mountedTreeOf(session));
  }

  /** Removes all that a check has left. It never fails. */
  clear(session: SessionState): Promise<void> {
    const remove = async (): Promise<void> => {
      await this.#pods.clear(session);
      await removeCheckFolder(this.#folderOf(session));
      await removeCheckFolder(this.#mountedTreeOf(session));
    };
    const clearing = (this.#clearing.get(session) ?? Promise.resolve())
      .then(remove)
      .catch((error) =>
        this.options.logger.warn(`${session.id}: cannot remove its check's files: ${errorMessage(error)}`),
      );
    this.#clearing.set(session, clearing);
    return clearing;
  }

  async run(task: Task, call: CheckCall): Promise<CheckOutcome> {
    const { session } = task;
    if (this.#pods.isExpected(session)) return this.#inPod(task, call);
    const { kind } = launchDestinationOf(templateOf(this.options.files.launchOf(session)));
    const isOurs = !isStartedElsewhere(session);
    const hasContainer = kind === 'container' && isOurs && session.record.process?.ref.kind !== 'process';
    const attempt = hasContainer ? await this.#inContainer(task, call) : await this.#confined(task, call);
    if (!('noSandbox' in attempt)) return attempt;
    const { abilities, confirmMode } = session.record;
    const hadSandbox = abilities?.sandbox.available === true || confirmMode === 'auto';
    const wasConfined = kind !== 'host' || !isOurs || hadSandbox;
    const isTrusted = !wasConfined && (call.isOwnWord || confirmMode === 'approve');
    const why = `There is no sandbox (${attempt.noSandbox}), so the check runs the agent's code with your full rights`;
    const refusal = isTrusted
      ? null
      : await this.#ask(task, call, { name: 'run_command', arguments: { command: call.command } }, why);
    if (refusal !== null)
      return { refusal: `the check cannot be confined, and was not approved without that: ${refusal}` };
    task.say('landing', `${why}.`);
    const root = join(this.#folderOf(session), 'workspace');
    const argv = ['sh', '-c', TETHERED_CHECK, 'sh', root, call.command, ''];
    return this.#atOtherPath(task, call, { argv, cwd: '/', env: this.#environmentOf(session) });
  }

  /** No container and no confined command can write here. */
  #folderOf({ id }: SessionState): string {
    return join(checkoutFolderOf(this.options.dataDir, id), 'check');
  }

  #mountedTreeOf({ directory }: SessionState): string {
    return join(directory, 'check');
  }

  /** The keys of the session's models, which its agent's commands do not get either. */
  #keyNamesOf(session: SessionState): string[] {
    return Object.values(this.options.files.savedWorker(session)?.providers ?? {}).flatMap(variablesOf);
  }

  #environmentOf(session: SessionState): Record<string, string> {
    const { environment, files } = this.options;
    const all = withoutGitPlaces({ ...environment, ...files.launchOf(session).env });
    for (const name of this.#keyNamesOf(session)) delete all[name];
    return all;
  }

  async #inPod(task: Task, call: CheckCall): Promise<CheckOutcome> {
    const refusal = await this.#pods.ready(task, call.signal);
    if (refusal !== null) return { refusal };
    const secrets = [...this.#keyNamesOf(task.session), MCP_VARIABLE].join(' ');
    const argv = ['sh', '-c', TETHERED_CHECK, 'sh', POD_CHECK_PATH, call.command, secrets];
    const where = launcherOf(task.session).exec(argv, { tty: false, input: true });
    const outcome = await this.#atOtherPath(task, call, { ...where, env: this.options.environment });
    return 'refusal' in outcome ? outcome : { ...outcome, output: outcome.output.replace(KUBECTL_LAST_WORDS, '') };
  }

  async #inContainer(task: Task, call: CheckCall): Promise<Attempt> {
    const { session } = task;
    const { record, live, changed } = session;
    await this.options.startWorker(session);
    await changed.until(() => live.worker !== null || !isAlive(record.process), {
      timeoutMs: WAKE_WAIT_MS,
      signal: call.signal,
    });
    if (live.worker === null)
      return { refusal: "the check runs in the session's container, which did not start; see its log" };
    if (record.process?.ref.kind !== 'container') return this.#confined(task, call);
    // Made where the container could not interfere, and moved into its sight whole.
    const [built, root] = [join(this.#folderOf(session), 'workspace'), this.#mountedTreeOf(session)];
    if (existsSync(built)) renameSync(built, root);
    const keys = [...this.#keyNamesOf(session), MCP_VARIABLE].join(' ');
    const argv = ['sh', '-c', TETHERED_CHECK, 'sh', root, call.command, keys];
    return this.#atOtherPath(task, call, launcherOf(session).exec(argv, { tty: false, input: true }));
  }

  /** Only the sandbox can show the copy at the checkout's own path. */
  async #atOtherPath(task: Task, call: CheckCall, where: Command): Promise<CheckOutcome> {
    const refusal = await call.levelCheckout();
    if (refusal !== null) return { refusal };
    const outcome = await this.#execute(task, call, where);
    return 'noSandbox' in outcome ? { refusal: outcome.noSandbox } : outcome;
  }

  #confined(task: Task, call: CheckCall): Promise<Attempt> {
    const { dataDir, rules, sites, sandboxSettings } = this.options;
    const { session, checkout } = task;
    const scratch = this.#folderOf(session);
    const workspace = join(scratch, 'workspace');
    const settings = {
      ...sandboxSettings(),
      checkout: { path: workspace, objects: checkout.objects, repository: checkout.repository },
    };
    const told = { [DATA_DIR_VARIABLE]: dataDir, [SANDBOX_VARIABLE]: JSON.stringify(settings) };
    const policy = policyOf(rules.denialsThatMayBind(session, sites.of(session)));
    const inCopy = (path: string): string => {
      const whole = path.startsWith('/') ? path : join(checkout.path, checkout.folder, path);
      return `${whole}/`.startsWith(`${checkout.path}/`) ? workspace + whole.slice(checkout.path.length) : whole;
    };
    const ruled = { ...policy, unreadable: policy.unreadable.map(inCopy), unwritable: policy.unwritable.map(inCopy) };
    const job: ConfinedJob = {
      command: call.command,
      workspace,
      seenAs: checkout.path,
      cacheOf: checkoutWorkspace(checkout),
      rules: ruled,
    };
    const env = { ...this.#environmentOf(session), ...told };
    return this.#execute(task, call, { argv: [...selfCommand(), 'worker', CONFINED_JOB_FLAG], cwd: '/', env }, job);
  }

  async #execute(task: Task, call: CheckCall, where: Command, job?: ConfinedJob): Promise<Attempt> {
    const { timeoutMs } = this.options;
    const { command, onOutput } = call;
    const [startedAt, limit, ended] = [Date.now(), AbortSignal.timeout(timeoutMs), new AbortController()];
    const heard: Exclude<ConfinedJobNews, { type: 'network' }>[] = [];
    const onLine = (line: string, reply: (answer: object) => void): void => {
      const news = parseJson(line) as ConfinedJobNews | undefined;
      if (news?.type === 'exit' || (job && news?.type === 'no-sandbox')) heard[0] ??= news;
      if (!job || news?.type !== 'network') return;
      const asked = { name: 'network', arguments: news.question };
      const answer = this.#ask(task, { ...call, signal: ended.signal }, asked, "A landing's check wants to connect");
      void answer.catch(errorMessage).then((refusal) => reply({ id: news.id, refusal }));
    };
    const signal = AbortSignal.any([call.signal, limit]);
    const output = await runCheckProcess(where, { job, signal, onLine, onOutput }).finally(() => ended.abort());
    const [ending] = heard;
    const durationMs = Date.now() - startedAt;
    if (ending?.type === 'no-sandbox') return { noSandbox: ending.reason };
    if (limit.aborted) {
      const note = `The check was stopped after ${timeoutMs / 1000} seconds (landing.checkTimeoutMs).`;
      return { command, exitCode: null, output: `${output}\n${note}\n`, durationMs };
    }
    if (!ending)
      return { refusal: `the check could not be run to its end: ${output.slice(-2000).trim() || 'it was killed'}` };
    return { command, exitCode: ending.exitCode, output, durationMs };
  }

  /** `null` is a yes. */
  async #ask(
    { session, checkout }: Task,
    { signal, whileAsking }: CheckCall,
    asked: object,
    whyAsked: string,
  ): Promise<string | null> {
    signal.throwIfAborted();
    const call = readCall({ id: `check-${crypto.randomUUID()}`, ...asked });
    const question = { call, workspace: checkout.path, whyAsked, signal };
    const verdict = await whileAsking(this.options.approvals.askPerson(session, question));
    return verdict.decision === 'approved' ? null : verdict.reason;
  }
}
