/**
 * The checkout of a session in a pod exists twice: on its claim, where the agent works, and on the hub, where review,
 * undo and landing do. Every checkpoint first makes the two equal, if the pod is there.
 */

import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { ClaimKnowledge, ClaimSync, SyncOccasion } from '../checkouts/claim-sync.ts';
import type { Task } from '../checkouts/task.ts';
import type { CheckTree } from '../landing/check/tree.ts';
import { podOf, runningPodOf } from '../sessions/process-record.ts';
import { agreementOf, amend } from './agreement.ts';
import { callPod } from './call.ts';
import { forPod, revisionsSince, syncWithPod } from './sync.ts';
import { finishTaking } from './take.ts';

/** A call to a pod that has just been killed fails before the watch tells of that. */
const NEWS_WAIT_MS = 3000;

export class Claims implements ClaimSync<Task> {
  readonly #troubles = new WeakMap<Task, string>();

  knownOf(task: Task): ClaimKnowledge {
    const agreement = agreementOf(task);
    const isSilent = !runningPodOf(task.session) || this.#troubles.has(task);
    return { ...agreement, isOutOfReach: agreement.isBehind && isSilent };
  }

  async sync(task: Task, occasion: SyncOccasion): Promise<void> {
    const { session } = task;
    await finishTaking(task);
    if (occasion === 'before-run' && runningPodOf(session)) amend(task, { isBehind: true });
    const hasSynced = runningPodOf(session) !== null && (await this.#attempt(task, occasion));
    // Any other look leaves a pod behind it, in which something may write that the hub knows nothing of.
    if (hasSynced && occasion === 'stop') amend(task, { isBehind: false });
    else if (occasion === 'land' && !hasSynced && agreementOf(task).isBehind) {
      throw new HubError('unavailable', 'its pod ended before it had handed its work over; try again');
    } else if (occasion === 'after-run' && podOf(session.record.process) && !runningPodOf(session)) {
      task.say(
        'checkpoint',
        'The pod ended first, so what this run changed stays on its claim until the next pod starts.',
      );
    }
  }

  /** From now until the look before a stop, the claim may hold work that the hub has not. */
  markBehind(task: Task): void {
    amend(task, { isBehind: true });
  }

  /** Makes the merge of a landing in the running pod. Needs the task's turn. */
  async sendCheck(task: Task, { tip, head, skeleton }: CheckTree): Promise<void> {
    const revisions = await revisionsSince(task, task.checkout.baseCommit, [head]);
    await callPod(task, { operation: 'check', tip, head, skeleton: forPod(task, skeleton) }, revisions);
  }

  /** A look at the changes makes do with the last checkpoint. Whatever acts on them does not. */
  async #attempt(task: Task, occasion: SyncOccasion): Promise<boolean> {
    const { session } = task;
    try {
      await syncWithPod(task, { isAfterSetup: occasion === 'after-setup', isLast: occasion === 'stop' });
      this.#troubles.delete(task);
      return true;
    } catch (cause) {
      if (await session.changed.until(() => !runningPodOf(session), { timeoutMs: NEWS_WAIT_MS })) return false;
      const message = `the files in the pod cannot be reached: ${errorMessage(cause)}`;
      if (['before-run', 'land', 'start'].includes(occasion)) throw new HubError('unavailable', message, { cause });
      if (this.#troubles.get(task) !== message) task.say('checkpoint', `The last checkpoint stands, as ${message}`);
      this.#troubles.set(task, message);
      return false;
    }
  }
}
