import type { RestoreResult } from '../../../protocol/changes.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { isInRun } from '../sessions/in-run.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Checkouts } from './checkouts.ts';
import { namePaths, shownPath } from './git/raw-paths.ts';
import { compareTrees, type TreeChange } from './git/trees.ts';
import type { CheckpointRecord } from './history.ts';
import { moveClone } from './move-clone.ts';
import { requireClaim, type StartWorker } from './own-pod.ts';
import { finishChanges, planRestore, treesOf, withoutKept } from './restore-files.ts';
import type { Rewinder } from './rewinder.ts';
import type { RunCheckpoints } from './run-checkpoints.ts';
import type { Task } from './task.ts';
import { interrupted, type UnfinishedStep } from './unfinished.ts';

export type RestoreRequest = {
  checkpoint: string;
  conversation?: boolean;
  /** Files that someone else has edited: those to restore all the same, and those to leave as they are. */
  overwrite?: string[];
  keep?: string[];
};

export type RestorerOptions = {
  sessions: Sessions;
  checkouts: Checkouts;
  runs: RunCheckpoints;
  rewinder: Rewinder;
  descendantsOf(session: SessionState): SessionState[];
  startWorker: StartWorker;
};

const RESTORE: UnfinishedStep = {
  name: 'a restore',
  async finish(task) {
    const { restoring } = task.tracking;
    if (!restoring) return;
    const changes = await compareTrees(task.store.git, restoring.from, restoring.to);
    await conclude(task, await finishChanges(task, changes));
  },
  giveUp(task, cause) {
    const wayBack = `Checkpoint ${task.tracking.restoring?.undo} has the files as they were.`;
    task.updateTracking({ restoring: null });
    task.say('restore', `A restore was cut short, and could not be finished: ${cause}. ${wayBack}`);
  },
};

/** Undo and redo. A restore is on record before it changes a file, so the next hub finishes one that a kill cut short. */
export class Restorer {
  constructor(private readonly options: RestorerOptions) {}

  /** Call it before any other work on checkpoints. */
  resume(): void {
    const { sessions, checkouts, runs } = this.options;
    for (const session of sessions.inUse().filter(({ record }) => record.tracking?.restoring && !record.deleting)) {
      checkouts.unfinished.add(session, RESTORE);
      // It is tried again.
      runs.hold(session, () => checkouts.withTask(session, async () => {})).catch(() => {});
    }
  }

  async restore(session: SessionState, request: RestoreRequest): Promise<RestoreResult> {
    const { checkouts, runs, rewinder } = this.options;
    this.#refuseDuringRun(session);
    const [both] = new Set(request.keep).intersection(new Set(request.overwrite));
    if (both) throw new HubError('invalid_arguments', `${both} is in both overwrite and keep; choose one`);
    // What a dead pod left would otherwise outlast the restore.
    await requireClaim(checkouts.taskOf(session), this.options.startWorker, 'nothing was restored');
    return runs.hold(session, async () => {
      const { afterRun } = await checkouts.withTask(session, async (task) => task.history.get(request.checkpoint));
      if (request.conversation) await rewinder.check(session, afterRun);
      return checkouts.withTask(session, async (task) => {
        this.#refuseDuringRun(session);
        await checkouts.build(task);
        const result = await restoreFiles(task, task.history.get(request.checkpoint), request).catch((error) => {
          if (!task.tracking.restoring) throw error;
          checkouts.unfinished.add(session, RESTORE);
          throw interrupted(RESTORE.name, error);
        });
        await rewinder.catchUp(task);
        return result;
      });
    });
  }

  #refuseDuringRun(session: SessionState): void {
    if (![session, ...this.options.descendantsOf(session)].some(isInRun)) return;
    throw new HubError(
      'session_busy',
      `session "${session.id}" or a subagent of it is in a run; wait for that, or cancel it`,
    );
  }
}

async function restoreFiles(task: Task, target: CheckpointRecord, request: RestoreRequest): Promise<RestoreResult> {
  const { conversation = false } = request;
  const plan = await planRestore(task, target);
  if (task.onClaim?.isOutOfReach)
    throw new HubError('unavailable', 'nothing was restored, because its pod has not handed its work over; try again');
  const [keep, overwrite] = [new Set(request.keep), new Set(request.overwrite)];
  const undecided = plan.foreign.map(shownPath).filter((path) => !keep.has(path) && !overwrite.has(path));
  if (undecided.length > 0) return { status: 'needs-consent', paths: undecided };

  const kept = plan.changes.map(({ path }) => path).filter((path) => keep.has(shownPath(path)));
  const changes = withoutKept(plan.changes, kept);
  const trees = await treesOf(task, changes);
  const undo = await task.markRestore(plan.now, plan.whole, { ...trees, checkpoint: target.id, conversation });
  try {
    await task.files.replace(trees.from, trees.to);
  } catch (cause) {
    throw await takeBack(task, changes, cause);
  }
  await conclude(task, changes);
  return { status: 'restored', undo, paths: changes.map(({ path }) => shownPath(path)), conversation };
}

/** Git writes what it can and then fails, as at a folder that is read-only. If this fails too, the restore stays on record. */
async function takeBack(task: Task, changes: TreeChange[], cause: unknown): Promise<HubError> {
  const reversed = changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
  await finishChanges(task, reversed);
  task.updateTracking({ restoring: null });
  const message = `the restore failed: ${errorMessage(cause)}. The files are as they were`;
  return new HubError('storage_error', message, { cause });
}

/** As after the agent has reset its branch to before an update. */
async function lacks({ store }: Task, head: string, base: string): Promise<boolean> {
  return (await store.git.run(['merge-base', '--is-ancestor', base, head], { accept: [0, 1] })).code === 1;
}

/** The record of the restore ends in the same commit that tells the log, the agent and the conversation. */
async function conclude(task: Task, changes: TreeChange[]): Promise<void> {
  const { restoring } = task.tracking;
  if (!restoring) return;
  const { checkpoint, undo, conversation } = restoring;
  const names = changes.map(({ path }) => shownPath(path));
  const note = `The user restored these files to an earlier or later state; read them again before you rely on them: ${namePaths(names, 50)}`;
  const untold = names.length > 0 ? task.untoldWith(note) : task.tracking.untold;
  const { afterRun: runId, base, head } = task.history.get(checkpoint);
  // Counted from a newer base, the old files would take back all that it has gained.
  if (base !== null && head !== null && (base !== task.checkout.baseCommit || (await lacks(task, head, base)))) {
    await moveClone(task, { head, base });
    await task.moveBase(base);
  }
  const rewound = conversation ? { afterRun: runId, rewind: { runId } } : {};
  const count = names.length === 1 ? '1 file' : `${names.length} files`;
  const what = conversation ? `${count} and the conversation` : count;
  // The later messages stay in the log, where they would pass for part of the conversation.
  const memory = conversation ? ' The agent knows only what was said up to then.' : '';
  const message = `Restored ${what} to checkpoint ${checkpoint}.${memory} Checkpoint ${undo} has everything as it was before.`;
  const entry = { kind: 'notice', code: 'restore', tone: 'info', message, detail: namePaths(names, 200) } as const;
  const own = new Set(changes.map(({ path }) => path));
  await task.checkpoint('after-restore', { own, entry, tracking: { restoring: null, untold, ...rewound } });
}
