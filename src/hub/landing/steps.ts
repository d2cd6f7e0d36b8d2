import { rm } from 'node:fs/promises';
import type { LandResult, UpdateResult } from '../../../protocol/changes.ts';
import { textPart } from '../../../protocol/content.ts';
import { HubError } from '../../system/errors.ts';
import { attribution } from '../access/actor.ts';
import type { Checkouts } from '../checkouts/checkouts.ts';
import type { Task } from '../checkouts/task.ts';
import type { Queue } from '../runs/queue.ts';
import type { Log } from '../sessions/log.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import type { Write } from '../store/writer.ts';
import { concludeMove, performMove } from './base/move.ts';
import { applyCatchUp, planCatchUp } from './catch-up.ts';
import { missingBase, namedFiles } from './merge/proposal.ts';
import { forkPointOf, unrelatedHistory } from './merge/task-history.ts';
import { isAncestor, tipOf } from './merge/three-way.ts';
import { conflictsLeftIn } from './merge/unresolved.ts';
import { choresMessage, landingNotice } from './messages.ts';
import type { CatchUp, LandingRecords, LandingStep } from './records.ts';

export type LandingStepsOptions = {
  records: LandingRecords;
  checkouts: Checkouts;
  queue: Queue;
  log: Log;
  audit: AuditRows;
};
type MoveStep = Extract<LandingStep, { kind: 'move' }>;

/** The steps that change someone's files. Each is stored before it is taken, and each needs the task's turn. */
export class LandingSteps {
  constructor(private readonly options: LandingStepsOptions) {}

  /** Stores how a landing ended, with its line in the log and, if it landed, in the audit trail. */
  record(session: SessionState, result: LandResult, step: LandingStep | null, ...others: Write[]): void {
    const { records, log } = this.options;
    const at = Date.now();
    const notice = log.prepare(session.key, { kind: 'notice', code: 'landing', ...landingNotice(result) }, at);
    // A landing that was blocked says nothing new about the files.
    const checked = result.status === 'blocked' ? records.of(session).checked : null;
    records.change(session, { last: { at, result }, checked, step }, notice, ...others);
  }

  /** The result is recorded only if it landed. */
  async move(task: Task, step: MoveStep): Promise<LandResult> {
    const { move } = step;
    await task.repository.receive(task.store, move.to, [move.from]);
    this.options.records.change(task.session, { step });
    // However the script ended, what it left behind says what happened.
    await performMove(task, move).catch(() => {});
    return this.#conclude(task, step);
  }

  /** Takes whatever steps remain. */
  async finish(task: Task): Promise<void> {
    const { records, checkouts } = this.options;
    const { step } = records.of(task.session);
    switch (step?.kind) {
      case undefined:
        return;
      case 'move': {
        const result = await this.#conclude(task, step);
        return result.status === 'landed' ? this.finish(task) : this.record(task.session, result, null);
      }
      case 'landed': {
        task.updateCheckout({ landed: { commit: step.commit, at: records.of(task.session).last?.at ?? Date.now() } });
        await checkouts.build(task);
        const { catchUp } = await planCatchUp(task, { cause: 'land', ancestor: step.tree, base: step.commit });
        return this.#catchUp(task, catchUp, 'first');
      }
      case 'catch-up':
        await checkouts.build(task);
        return this.#catchUp(task, step.catchUp, 'again');
    }
  }

  async update(task: Task): Promise<UpdateResult> {
    const { records, checkouts } = this.options;
    const { session, store } = task;
    const { base, baseCommit } = task.checkout;
    const tip = await tipOf(task.repository.git, base);
    if (tip === null) throw new HubError('conflict', missingBase(task));
    await checkouts.build(task);
    const now = await task.checkpoint('review');
    const ancestor = await forkPointOf(task, now);
    if (ancestor === null) throw new HubError('conflict', unrelatedHistory(task));
    const hasMoved = tip !== baseCommit || ancestor !== baseCommit;
    const plan = hasMoved ? await planCatchUp(task, { cause: 'update', ancestor, base: tip }) : null;
    const { tree } = plan?.merged ?? now;
    const { paths, hasUnmarked } = await conflictsLeftIn(store, tip, tree);
    const files = namedFiles([...(plan?.merged.conflicts ?? []), ...paths]);
    const { last, checked } = records.of(session);
    const latest = checked?.tree === now.tree ? checked.verdict : last?.result;
    const check = latest?.status === 'check-failed' ? latest.check : null;
    const notes = plan?.merged.notes ?? [];
    const text = choresMessage({ base, hasMoved, conflicts: files, hasUnmarked, notes, check });
    const request = text === null ? null : { id: crypto.randomUUID(), text };
    if (plan) await this.#catchUp(task, { ...plan.catchUp, request }, 'first');
    else this.#handOver(session, request);
    const status = hasMoved ? 'updated' : 'current';
    return { status: files.length > 0 ? 'conflict' : status, files, requestId: request?.id ?? null };
  }

  /**
   * For a check whose copy has another path than the checkout. A build folder or an editable install records absolute
   * paths, and leads the check back to the checkout, so that must hold the merge too. Returns why it cannot.
   * A checkpoint from before this still lands the same, since the base only moves forward.
   */
  async levelWith(task: Task, tip: string): Promise<string | null> {
    const { base, baseCommit } = task.checkout;
    if (tip === baseCommit) return null;
    const refusal = `the check needs the checkout to have all of ${base}; update the task, and land again`;
    const ancestor = await forkPointOf(task, await task.checkpoint('review'));
    if (ancestor === null || !(await isAncestor(task.store.git, baseCommit, tip))) return refusal;
    const { catchUp, merged } = await planCatchUp(task, { cause: 'update', ancestor, base: tip });
    if (merged.conflicts.length > 0) return refusal;
    await this.#catchUp(task, catchUp, 'first');
    return null;
  }

  async #conclude(task: Task, { move, tree, check }: MoveStep): Promise<LandResult> {
    const { records, audit } = this.options;
    const { session, checkout } = task;
    const { branch, from: previous, to: commit } = move;
    const result = (await concludeMove(task, move)) ?? { status: 'landed', commit, branch, check };
    if (result.status === 'landed') {
      const what = {
        repository: checkout.repository,
        branch,
        previous,
        commit,
        check: check?.command ?? null,
        ...attribution(),
      };
      const audited = { apply: () => audit.add({ type: 'landing', sessionId: session.id, ...what }, Date.now()) };
      this.record(session, result, { kind: 'landed', commit, tree }, audited);
    } else records.change(session, { step: null });
    await rm(move.folder, { recursive: true, force: true });
    return result;
  }

  async #catchUp(task: Task, catchUp: CatchUp, attempt: 'first' | 'again'): Promise<void> {
    const { session } = task;
    const { base } = task.checkout;
    this.options.records.change(session, { step: { kind: 'catch-up', catchUp } });
    await applyCatchUp(task, catchUp, attempt);
    if (catchUp.cause === 'update') {
      task.say('landing', `The checkout now has ${base} as of ${catchUp.base.slice(0, 12)}.`, { tone: 'info' });
    }
    const landed = catchUp.cause === 'land' ? `Your work so far has landed on ${base}. ` : '';
    if (!catchUp.request)
      task.tellAgent(`${landed}Your files now have all that is on ${base}, so read one again before you edit it.`);
    this.#handOver(session, catchUp.request);
  }

  /** Sending a request with the same id again has no second effect. */
  #handOver(session: SessionState, request: CatchUp['request']): void {
    const { records, queue } = this.options;
    const { last } = records.of(session);
    try {
      if (request)
        queue.submit(session, { operation: 'message', content: [textPart(request.text)], requestId: request.id });
    } finally {
      records.change(session, { step: null, last: last?.result.status === 'landed' ? last : null });
    }
  }
}
