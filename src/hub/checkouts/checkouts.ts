/**
 * Checkouts and checkpoints. Build on them inside `withTask`, where a session's operations take turns:
 *
 *     await checkouts.withTask(session, async (task) => {
 *       const { commit, tree, head } = await task.checkpoint('land'); // the files now, on top of the agent's commits
 *       task.checkout;       // .repository, .base, .baseCommit, .identity; throws for a session in place
 *       task.store.git;      // git in the hub's own store, which also sees every object of the user's repository
 *       task.repository.git; // plumbing in the user's repository; .receive() copies a commit there from the store
 *       await task.moveBase(landedCommit, { landed });
 *     });
 *
 * `taskOf` gives the same without a turn, for reading. `release` must be called outside `withTask`. A commit in the
 * store lasts beyond the turn only if it has a ref outside refs/checkpoints.
 */
import { rm } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import type { SessionSpec } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Tracking } from '../sessions/checkout-record.ts';
import type { SessionRecord, SessionState } from '../sessions/session.ts';
import { Turns } from '../sessions/turns.ts';
import { buildCheckout, releaseCheckout } from './build-checkout.ts';
import { type Disposal, keepOnBranches, lossOf, unheldFilesOf } from './disposal.ts';
import type { CheckpointRecord } from './history.ts';
import { inPlaceRootOf, prepareInPlace } from './in-place.ts';
import { checkoutFolderOf, checkoutPathOf, planCheckout } from './plan-checkout.ts';
import { storePathOf, Task, type TaskContext } from './task.ts';
import { Unfinished } from './unfinished.ts';
import { enforceLimits, publishBranch } from './upkeep.ts';

export type CheckoutsOptions = TaskContext & {
  /** Puts an idle worker to sleep and runs `use` before another can start. False if the session is busy. */
  whileAsleep(session: SessionState, use: () => Promise<boolean>): Promise<boolean>;
};

const BRANCH_POLL_MS = 2000;
const FAILURE_NOTE = 'The checkout could not be made: ';

function newTracking(root: string, { record, progress }: Partial<SessionState> = {}): Tracking {
  const begun = { root, workspace: record?.spec.workspace ?? '', afterRun: progress?.lastRunId ?? null };
  return { ...begun, summary: null, keptUp: '', openRequest: null, restoring: null, rewind: null, untold: null };
}

export class Checkouts {
  readonly unfinished = new Unfinished((session) => this.withTask(session, async () => {}));
  readonly #turns = new Turns();
  readonly #tasks = new WeakMap<SessionState, Task>();
  readonly #troubles = new WeakMap<Task, string>();
  readonly #watched = new WeakSet<Task>();
  readonly #tidied = new WeakSet<Task>();
  readonly #waitingReviews = new WeakMap<SessionState, Promise<CheckpointRecord>>();

  constructor(private readonly options: CheckoutsOptions) {}

  /** What a new session's record holds of its checkout. Throws if it asks for one and can have none. */
  async plan(id: string, spec: SessionSpec): Promise<Partial<SessionRecord>> {
    const checkout = await planCheckout(this.options, id, spec);
    return { checkout, tracking: newTracking(checkout.path) };
  }

  /** Whether the session has a checkout or works in a repository. It starts no process. */
  applies(session: SessionState): boolean {
    return session.record.checkout !== null || inPlaceRootOf(this.options, session) !== null;
  }

  /** `null` if the session has no checkpoints. */
  taskOf(session: SessionState): Task | null {
    const { tracking } = session.record;
    if (!tracking) return null;
    const known = this.#tasks.get(session);
    const task = known?.files.root === tracking.root ? known : new Task(this.options, session);
    this.#tasks.set(session, task);
    return task;
  }

  /** Afterwards, and before anyone else's turn, the branch in the user's repository follows any new checkpoint. */
  withTask<Result>(session: SessionState, use: (task: Task) => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const turn = this.#turns.take(session, async () => {
        const task = await this.#open(session);
        try {
          await this.unfinished.finish(task);
          resolve(await use(task));
        } catch (error) {
          this.#noteFailure(task, error);
          reject(error);
        }
        await this.#keepUp(task);
      });
      turn.catch(reject);
    });
  }

  /** A checkpoint of the files as they are now. Callers who wait together share one. */
  now(session: SessionState): Promise<CheckpointRecord> {
    const waiting = this.#waitingReviews.get(session);
    if (waiting) return waiting;
    const forget = (): void => {
      if (this.#waitingReviews.get(session) === review) this.#waitingReviews.delete(session);
    };
    const review: Promise<CheckpointRecord> = this.withTask(session, (task) => {
      forget();
      return task.checkpoint('review');
    }).finally(forget);
    this.#waitingReviews.set(session, review);
    return review;
  }

  /** Makes the checkout's files if they are not there. Does nothing for any other session. */
  async ensure(session: SessionState): Promise<void> {
    if (session.record.checkout) await this.withTask(session, (task) => this.build(task));
  }

  /** As `ensure`, for one who has the turn. */
  async build(task: Task): Promise<void> {
    const { checkout } = task.session.record;
    if (!checkout || checkout.state === 'ready') return;
    const notes = checkout.notes.filter((note) => !note.startsWith(FAILURE_NOTE));
    task.updateCheckout({ state: 'preparing', notes });
    try {
      await buildCheckout(task);
    } catch (cause) {
      const message = FAILURE_NOTE + errorMessage(cause);
      task.updateCheckout({ state: 'failed', notes: [...notes, message] });
      throw new HubError('start_failed', message, { cause });
    }
  }

  /**
   * Gives a checkout's disk back until the next message, with its worker asleep. With `at`, a commit of the user's
   * repository, it comes back as a fresh clone of that. False, with nothing done, while the session is in use,
   * or if a fresh clone would lose a stash or another branch of the agent's.
   */
  release(session: SessionState, at?: string): Promise<boolean> {
    return this.options.whileAsleep(session, () => this.withTask(session, (task) => releaseCheckout(task, at)));
  }

  /** Comes before a deletion. Gives the branches kept. Throws if it would lose work unasked, or cannot keep it. */
  async dispose(session: SessionState, disposal: Disposal): Promise<string[]> {
    if (!session.record.checkout || session.record.deleting) return [];
    const refuse = (loss: string): never => {
      throw new HubError('conflict', `session "${session.id}" has ${loss}; land that, or delete it with discard`);
    };
    if (!disposal.discard) {
      const unseen = (error: unknown): string => `a checkout that cannot be looked at (${errorMessage(error)})`;
      const loss = await this.withTask(session, (each) => lossOf(each, disposal)).catch(unseen);
      if (loss !== null) refuse(loss);
    }
    const unkept = (error: unknown): never => refuse(`work that could not be put on a branch (${errorMessage(error)})`);
    return disposal.keepBranch ? this.withTask(session, keepOnBranches).catch(unkept) : [];
  }

  /** Removes the session's refs, store and checkout, and names the files that no checkpoint held. It can be repeated. */
  async remove(session: SessionState): Promise<string[]> {
    const { dataDir } = this.options;
    if (!session.record.tracking) return [];
    return this.#turns.take(session, async () => {
      const task = session.record.checkout ? this.taskOf(session) : null;
      // The files that are half changed may be the user's own.
      if (task) await this.unfinished.finish(task).catch(() => {});
      // A checkout that is broken can still be discarded.
      const unheld = task ? await unheldFilesOf(task).catch(() => []) : [];
      for (const path of [checkoutFolderOf(dataDir, session.id), storePathOf(dataDir, session.id)]) {
        await rm(path, { recursive: true, force: true, maxRetries: 3 });
      }
      await task?.repository.leave();
      return unheld;
    });
  }

  /** Moves the branches that a kill left behind their checkpoints. */
  resume(): void {
    for (const session of this.options.sessions.inUse().filter(({ record }) => record.checkout && !record.deleting)) {
      const task = this.taskOf(session);
      const latest = task?.history.latest();
      // The next use of the checkout meets the same failure, and has someone to tell.
      if (latest && latest.commit !== task?.tracking.keptUp) this.withTask(session, async () => {}).catch(() => {});
    }
  }

  /** Resolves when nothing is under way for the session. */
  settled(session: SessionState): Promise<void> {
    return this.#turns.settled(session);
  }

  async #open(session: SessionState): Promise<Task> {
    const { git } = this.options;
    if (session.record.deleting) throw new HubError('conflict', `session "${session.id}" is being deleted`);
    if (session.record.checkout) this.#noticeMissing(session);
    else await this.#followWorkspace(session);
    const task = this.taskOf(session);
    if (!task)
      throw new HubError('conflict', `session "${session.id}" works in no git repository, so it has no checkpoints`);
    await git.require();
    if (!this.#tidied.has(task) && task.store.exists) {
      await git.outwaitEarlier();
      task.store.tidy();
    }
    this.#tidied.add(task);
    if (!session.record.checkout) await prepareInPlace(task);
    else if (!task.history.latest()) await this.build(task);
    return task;
  }

  /** A backup has no checkouts, and may be unpacked at another path. */
  #noticeMissing(session: SessionState): void {
    const { sessions, dataDir } = this.options;
    const { checkout, tracking } = session.record;
    if (!checkout || !tracking) return;
    const path = checkoutPathOf(dataDir, session.id);
    if (path !== checkout.path) {
      sessions.commit(session, { checkout: { ...checkout, path }, tracking: { ...tracking, root: path } });
    }
    const task = this.taskOf(session);
    if (checkout.state === 'ready' && task && !task.files.exists) task.updateCheckout({ state: 'released' });
  }

  /** Checkpoints of one repository mean nothing in another. */
  async #followWorkspace(session: SessionState): Promise<void> {
    const { sessions, dataDir, git } = this.options;
    const root = inPlaceRootOf(this.options, session);
    const old = this.taskOf(session);
    if (root === null || (root === old?.files.root && (old.store.exists || !old.history.latest()))) return;
    await git.require();
    await rm(storePathOf(dataDir, session.id), { recursive: true, force: true });
    const deletions = old?.history.all().map((each) => old.history.deleting(each)) ?? [];
    sessions.commit(session, { tracking: newTracking(root, session) }, ...deletions);
    old?.say('checkpoint', `Checkpoints start anew, in ${root}.`);
  }

  /** A git that was killed has left its locks in the store. */
  #noteFailure(task: Task, error: unknown): void {
    if (error instanceof HubError && error.code === 'storage_error') this.#tidied.delete(task);
  }

  /** Nothing tells us when the user leaves a branch, or makes room. */
  async #followOnce(task: Task, isKeptBack: () => Promise<boolean>): Promise<void> {
    const { session } = task;
    if (this.#watched.has(task)) return;
    this.#watched.add(task);
    do await setTimeout(BRANCH_POLL_MS, null, { ref: false });
    while (!session.record.deleting && (await isKeptBack().catch(() => false)));
    this.#watched.delete(task);
    // The next use of the checkout meets the same failure, and has someone to tell.
    await this.withTask(session, async () => {}).catch(() => {});
  }

  async #keepUp(task: Task): Promise<void> {
    const { session } = task;
    try {
      const latest = task.history.latest();
      if (!latest) return;
      // A checkout's first is its base, where the branch was made.
      const isNew = latest.commit !== task.tracking.keptUp && latest.id !== '1';
      const standing = isNew && session.record.checkout ? await publishBranch(task) : 'following';
      if (isNew || task.history.all().length > this.options.limits.maxCount) await enforceLimits(task);
      if (standing === 'in-use') void this.#followOnce(task, () => task.repository.isInUse());
      else if (latest.commit !== task.tracking.keptUp) task.updateTracking({ keptUp: latest.commit });
      this.#troubles.delete(task);
    } catch (error) {
      const cause = errorMessage(error);
      this.#noteFailure(task, error);
      if (task.lacksRoom || !this.#troubles.has(task)) void this.#followOnce(task, async () => task.lacksRoom);
      if (this.#troubles.get(task) === cause) return;
      this.#troubles.set(task, cause);
      task.say(
        'checkpoint',
        `After the checkpoint, the branch could not be moved or old checkpoints dropped: ${cause}`,
      );
    }
  }
}
