import type {
  CheckResult,
  CheckVerdict,
  LandingPhase,
  LandingProgress,
  LandResult,
} from '../../../protocol/changes.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Signal } from '../../system/signal.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { CheckpointRecord } from '../checkouts/history.ts';
import { reachClaim, type StartWorker } from '../checkouts/own-pod.ts';
import { type ProjectCommands, readProject } from '../checkouts/project.ts';
import type { Task } from '../checkouts/task.ts';
import { moveFolderOf } from './base/move.ts';
import { surveyWorktree, type Worktree } from './base/worktrees.ts';
import type { CheckRunner } from './check/check-runner.ts';
import {
  blocked,
  commitProposal,
  type Proposal,
  propose,
  type Refused,
  suggestMessage,
  unreviewedIn,
} from './merge/proposal.ts';
import { tipOf } from './merge/three-way.ts';
import type { RepositoryQueue } from './repository-queue.ts';
import type { LandingSteps } from './steps.ts';

const MAX_ROUNDS = 5;

/** `check` is a command, or `false` for none. By default it is the project's. `checkpoint` is what was reviewed. */
export type LandRequest = { message?: string; check?: string | false; commits?: boolean; checkpoint?: string };
export type LandingContext = {
  checkouts: Checkouts;
  commands: ProjectCommands;
  checks: CheckRunner;
  steps: LandingSteps;
  line: RepositoryQueue;
  startWorker: StartWorker;
};

/** `setup` is for a checkout that lacks what it makes. */
type Commands = { check: string | null; setup: string | null };
type Candidate = Proposal & Commands & { worktree: Worktree | null };

/** One landing, from the call to its result. It holds the task's turn only for moments, so its changes stay readable. */
export class Landing {
  readonly progress: LandingProgress = { phase: 'merging', startedAt: Date.now(), command: null, output: '' };
  readonly #cancelled = new AbortController();
  #passed: { tree: string; check: CheckResult } | null = null;

  constructor(
    private readonly context: LandingContext,
    private readonly task: Task,
    private readonly request: LandRequest,
    private readonly changed: Signal,
  ) {}

  /** Too late once the branch is moving. */
  cancel(reason: string): void {
    this.#cancelled.abort(new Error(reason));
  }

  async run(): Promise<LandResult> {
    const { checkouts, steps } = this.context;
    const { signal } = this.#cancelled;
    const result = await this.#attempt().catch((error) => {
      if (signal.aborted) return blocked(errorMessage(signal.reason));
      throw error;
    });
    if (result.status !== 'landed') return result;
    await checkouts
      .withTask(this.task.session, (task) => steps.finish(task))
      .catch((error) => this.task.say('landing', `The checkout has not followed the landing: ${errorMessage(error)}`));
    return result;
  }

  /** Runs the check on the merge and no more. `refused` if a person denied its command or cancelled it. */
  async checkOnly(): Promise<{ tree: string; verdict: CheckVerdict } | 'refused'> {
    this.#report({ checkOnly: true });
    return this.#judge().catch((error) => {
      if (this.#cancelled.signal.aborted) return 'refused';
      throw error;
    });
  }

  async #judge(): Promise<{ tree: string; verdict: CheckVerdict } | 'refused'> {
    const { checkouts, steps, checks } = this.context;
    const { session } = this.task;
    const unreached = await this.#reachClaim();
    if (unreached) throw new HubError('unavailable', unreached);
    const { tree, proposal } = await checkouts.withTask(session, async (task) => {
      await steps.finish(task);
      await checkouts.build(task);
      const checkpoint = await task.checkpoint('review');
      return { tree: checkpoint.tree, proposal: await propose(task, checkpoint, false) };
    });
    if (proposal.status !== 'proposed') return { tree, verdict: proposal };
    const commands = await this.#commandsAt(proposal.tip);
    if (await this.#permit(commands)) return 'refused';
    await checkouts.withTask(session, (task) => checks.prepare(task, proposal));
    const startedFrom = this.task.checkout.baseCommit;
    const failure = await this.#check({ ...proposal, ...commands });
    const { baseCommit } = this.task.checkout;
    // The check may have brought the checkout up to the base.
    const judged = baseCommit === startedFrom ? tree : proposal.tree;
    if (failure) return { tree: judged, verdict: failure };
    if (this.#passed) return { tree: judged, verdict: { status: 'passed', check: this.#passed.check } };
    throw new HubError('invalid_arguments', 'the project has no check in .simplex/project.jsonc; give a command');
  }

  async #attempt(): Promise<LandResult> {
    const { checkouts, steps, line } = this.context;
    const { session, checkout } = this.task;
    const unreached = await this.#reachClaim();
    if (unreached) return blocked(unreached);
    const checkpoint = await checkouts.withTask(session, async (task) => {
      await steps.finish(task);
      await checkouts.build(task);
      return task.checkpoint('land');
    });
    // A person is asked before the queue, where the wait would hold up others.
    const first = await checkouts.withTask(session, async (task) => {
      const { checkpoint: reviewed, commits = false } = this.request;
      const unreviewed = reviewed === undefined ? null : await unreviewedIn(task, checkpoint, { reviewed, commits });
      return unreviewed ?? this.#candidate(checkpoint);
    });
    const refusal = first.status === 'proposed' ? await this.#permit(first) : first;
    if (refusal) return refusal;
    using _ = await this.#waitFor(line.enter(checkout.gitDirectory, this.#cancelled.signal), { phase: 'queued' });
    for (let round = 0; ; round++) {
      this.#enter('merging');
      const next = await checkouts.withTask(session, () => this.#landIfChecked(checkpoint, round));
      if (next.status === 'overtaken') continue;
      if (next.status !== 'proposed') return next;
      const failure = (await this.#permit(next)) ?? (await this.#check(next));
      if (failure) return failure;
    }
  }

  #reachClaim(): Promise<string | null> {
    return reachClaim(this.task, this.context.startWorker, this.#cancelled.signal);
  }

  async #candidate(checkpoint: CheckpointRecord): Promise<Candidate | Refused> {
    const { task, request } = this;
    const proposal = await propose(task, checkpoint, request.commits ?? false);
    if (proposal.status !== 'proposed') return proposal;
    const survey = await surveyWorktree(task, proposal.changes);
    if (survey.status !== 'clear') return survey;
    return { ...proposal, ...(await this.#commandsAt(proposal.tip)), worktree: survey.worktree };
  }

  async #commandsAt(tip: string): Promise<Commands> {
    const { task, request } = this;
    if (request.check === false) return { check: null, setup: null };
    const isSetupDue = task.checkout.setup === 'due';
    const project = request.check === undefined || isSetupDue ? await readProject(task, tip) : {};
    const check = request.check ?? project.check ?? null;
    return { check, setup: check !== null && isSetupDue ? (project.setup ?? null) : null };
  }

  /** Gives back what must be checked first: the merge, unless exactly that has passed. */
  async #landIfChecked(
    checkpoint: CheckpointRecord,
    round: number,
  ): Promise<Candidate | LandResult | { status: 'overtaken' }> {
    const { task, request } = this;
    const candidate = await this.#candidate(checkpoint);
    if (candidate.status !== 'proposed') return candidate;
    const { tree, tip, worktree } = candidate;
    const check = this.#passed?.tree === tree ? this.#passed.check : null;
    if (candidate.check !== null && check === null) {
      if (round >= MAX_ROUNDS)
        return blocked(`${task.checkout.base} moved during each of ${MAX_ROUNDS} checks; land again when it is quiet`);
      await this.context.checks.prepare(task, candidate);
      return candidate;
    }
    const message = request.message ?? (await suggestMessage(task, checkpoint));
    const to = await commitProposal(task, checkpoint, candidate, { message, commits: request.commits ?? false });
    this.#enter('moving');
    const move = { branch: task.checkout.base, from: tip, to, worktree, folder: moveFolderOf(task) };
    const result = await this.context.steps.move(task, { kind: 'move', move, tree: checkpoint.tree, check });
    if (result.status === 'landed' || round >= MAX_ROUNDS) return result;
    return (await tipOf(task.repository.git, move.branch)) === tip ? result : { status: 'overtaken' };
  }

  async #permit({ check, setup }: Commands): Promise<Refused | null> {
    const { signal } = this.#cancelled;
    const ofProject = { setup, check: this.request.check === undefined ? check : null };
    for (const purpose of ['setup', 'check'] as const) {
      const command = ofProject[purpose];
      if (command === null) continue;
      signal.throwIfAborted();
      const answer = this.context.commands.refusalOf(this.task, { purpose, command, signal });
      const refusal = await this.#waitFor(answer, { phase: 'approval', command, output: '' });
      signal.throwIfAborted();
      if (refusal) return blocked(`the project's ${purpose} command was not approved: ${refusal.reason}`);
    }
    return null;
  }

  async #check({
    tip,
    tree,
    check,
    setup,
  }: Proposal & Commands): Promise<Exclude<LandResult, { status: 'landed' }> | null> {
    const { checkouts, steps } = this.context;
    const { signal } = this.#cancelled;
    const isOwnWord = this.request.check !== undefined;
    const commands = [setup, check].filter((command) => command !== null);
    let result: CheckResult | undefined;
    for (const command of commands) {
      this.#enter('checking', command);
      const outcome = await this.context.checks.run(this.task, {
        ...{ command, signal, isOwnWord: isOwnWord && command === check },
        levelCheckout: () => checkouts.withTask(this.task.session, (task) => steps.levelWith(task, tip)),
        onOutput: (output) => this.#report({ output }),
        whileAsking: (answer) => this.#waitFor(answer, { phase: 'approval' }),
      });
      signal.throwIfAborted();
      if ('refusal' in outcome) return blocked(outcome.refusal);
      if (outcome.exitCode !== 0) return { status: 'check-failed', check: outcome };
      result = outcome;
    }
    this.#passed = result ? { tree, check: result } : null;
    return null;
  }

  /** Shows the wait only if there is one. */
  async #waitFor<Value>(pending: Promise<Value>, shown: Partial<LandingProgress>): Promise<Value> {
    const { phase } = this.progress;
    const timer = setTimeout(() => this.#report(shown));
    try {
      return await pending;
    } finally {
      clearTimeout(timer);
      if (this.progress.phase === shown.phase && phase !== shown.phase) this.#report({ phase });
    }
  }

  #enter(phase: LandingPhase, command?: string): void {
    this.#cancelled.signal.throwIfAborted();
    this.#report(command === undefined ? { phase } : { phase, command, output: '' });
  }

  #report(change: Partial<LandingProgress>): void {
    Object.assign(this.progress, change);
    this.changed.notify();
  }
}
