import { setTimeout as delay } from 'node:timers/promises';
import type { Overlap } from '../../../../protocol/changes.ts';
import { errorMessage } from '../../../../protocol/text.ts';
import type { Logger } from '../../../system/logger.ts';
import type { Checkouts } from '../../checkouts/checkouts.ts';
import type { RawPath } from '../../checkouts/git/raw-paths.ts';
import { compareTrees, type TreeChange } from '../../checkouts/git/trees.ts';
import type { Task } from '../../checkouts/task.ts';
import type { Sessions } from '../../sessions/registry.ts';
import type { SessionState } from '../../sessions/session.ts';
import { namedFiles } from '../merge/proposal.ts';
import { forkedCommits, mergeCommits, throwawayCommit, tipOf } from '../merge/three-way.ts';
import { emptyFolder, type Glance, glanceAt, isStillThere, objectVariables } from './glance.ts';

const MIN_GAP_MS = 1000;
/** The share of the time that looking at files may take: of the tasks that are running, and of all others. */
const SHARE = { running: 1 / 10, idle: 1 / 50 };
/** A subscription waits this many times as long as its last answer took. */
const PATIENCE = 10;
const MAX_VERDICTS = 10_000;

type Look = { glance: Glance | null; at: number; costMs: number; standing: string };
type Rival = Pick<Glance, 'commit' | 'baseCommit' | 'changes' | 'objects'>;

function isRunning({ live }: SessionState): boolean {
  return live.activeRunId !== null;
}

/** Which open tasks touch the same files. Nothing is looked at unless someone asks. */
export class Overlaps {
  readonly #looks = new WeakMap<Task, Look>();
  readonly #bases = new WeakMap<Task, Rival>();
  /** The conflicts between two sets of changes, by their content, so an edit elsewhere costs no merge. */
  readonly #verdicts = new Map<string, RawPath[]>();
  readonly #waiting = new Map<SessionState, Promise<Overlap[]>>();
  /** One answer is worked out at a time, since a new glance replaces the objects of the last. */
  #last: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: { sessions: Sessions; checkouts: Checkouts; logger: Logger }) {}

  /** Empty for a session without a checkout. Callers who wait together share an answer. */
  of(session: SessionState): Promise<Overlap[]> {
    const answer =
      this.#waiting.get(session) ??
      this.#last.then(() => {
        this.#waiting.delete(session);
        return this.#find(session);
      });
    this.#waiting.set(session, answer);
    this.#last = Promise.allSettled([this.#last, answer]).then(() => {});
    return answer;
  }

  /** The overlaps now, and whenever they have changed. */
  async *watch(session: SessionState, signal: AbortSignal): AsyncGenerator<Overlap[]> {
    let sent: Overlap[] | undefined;
    while (!signal.aborted) {
      const began = performance.now();
      // A merge can meet a store that is being compacted. The next round will not.
      const overlaps: Overlap[] = await this.of(session).catch((error) => sent ?? Promise.reject(error));
      const gap = Math.max(MIN_GAP_MS, PATIENCE * (performance.now() - began));
      if (!Bun.deepEquals(overlaps, sent)) yield overlaps;
      sent = overlaps;
      await delay(gap, undefined, { signal }).catch(() => {});
    }
  }

  async #find(session: SessionState): Promise<Overlap[]> {
    const { sessions, checkouts } = this.options;
    const task = session.record.checkout && checkouts.taskOf(session);
    if (!task || session.record.deleting) return [];
    const own = await this.#glance(task, [session]);
    if (!own || own.changes.size === 0) return [];
    const open = sessions.where(
      ({ gitDirectory, archived, deleting }) => gitDirectory === task.checkout.gitDirectory && !archived && !deleting,
    );
    const rivals: [string | null, Rival | null][] = [[null, await this.#movedBase(task, own)]];
    // Of the tries of one task only one is meant to land.
    const isSibling = ({ record }: SessionState): boolean =>
      record.tries !== null && record.tries.id === session.record.tries?.id;
    for (const other of open.filter((each) => each !== session && !isSibling(each))) {
      const theirs = checkouts.taskOf(other);
      rivals.push([other.id, theirs && (await this.#glance(theirs, open))]);
    }
    const overlaps: Overlap[] = [];
    for (const [sessionId, rival] of rivals) {
      const shared = [...own.changes.keys()].filter((path) => rival?.changes.has(path));
      if (!rival || shared.length === 0) continue;
      const conflicts = await this.#conflicts(task, own, rival, shared);
      overlaps.push({ sessionId, paths: namedFiles([...shared, ...conflicts]), conflicts: namedFiles(conflicts) });
    }
    return overlaps;
  }

  /** The more tasks there are `among` and the larger they are, the longer a look is good for. */
  async #glance(task: Task, among: SessionState[]): Promise<Glance | null> {
    const { session, checkout, tracking } = task;
    const look = this.#looks.get(task);
    const standing = `${checkout.baseCommit} ${tracking.summary?.checkpoint}`;
    const load = isRunning(session) ? among.filter(isRunning).length / SHARE.running : among.length / SHARE.idle;
    const began = performance.now();
    const isRecent = look?.standing === standing && began - look.at < Math.max(MIN_GAP_MS, look.costMs * load);
    if (isRecent && isStillThere(look.glance)) return look.glance;
    const glance = await glanceAt(task, look?.glance ?? null).catch((error) => {
      this.options.logger.debug(`${session.id}: cannot look for overlaps: ${errorMessage(error)}`);
      return null;
    });
    this.#looks.set(task, { glance, at: began, costMs: performance.now() - began, standing });
    return glance;
  }

  async #movedBase(task: Task, { baseCommit }: Glance): Promise<Rival | null> {
    const tip = await tipOf(task.repository.git, task.checkout.base);
    if (tip === null || tip === baseCommit) return null;
    const known = this.#bases.get(task);
    if (known?.commit === tip && known.baseCommit === baseCommit) return known;
    const changes = await compareTrees(task.store.git, baseCommit, tip);
    const base = { commit: tip, baseCommit, changes: new Map(changes.map((each) => [each.path, each])), objects: [] };
    this.#bases.set(task, base);
    return base;
  }

  async #conflicts(task: Task, own: Glance, rival: Rival, shared: RawPath[]): Promise<RawPath[]> {
    const describe = ({ changes, commit }: Rival): string => {
      const met = shared.flatMap((path): TreeChange | [] => changes.get(path) ?? []);
      // A file that is gone may have been renamed, and then the others count too.
      return met.some(({ after }) => !after) ? commit : Bun.hash(JSON.stringify(met)).toString();
    };
    const key = [describe(own), describe(rival)].sort().join(' ');
    const conflicts = this.#verdicts.get(key) ?? (await this.#merge(task, own, rival));
    if (this.#verdicts.size >= MAX_VERDICTS) this.#verdicts.clear();
    this.#verdicts.set(key, conflicts);
    return conflicts;
  }

  async #merge({ store }: Task, own: Glance, rival: Rival): Promise<RawPath[]> {
    const { git } = store;
    const env = objectVariables(emptyFolder(store.pathOf('scratch-overlap')), [...own.objects, ...rival.objects]);
    const isSibling = rival.baseCommit === own.baseCommit && rival.objects.length > 0;
    let theirs = rival.commit;
    if (rival.baseCommit !== own.baseCommit) {
      const sides = { ancestor: rival.baseCommit, task: rival.commit, base: own.baseCommit };
      ({ tree: theirs } = await mergeCommits(git, ...(await forkedCommits(git, sides, env)), env));
    }
    if (!isSibling) theirs = await throwawayCommit(git, theirs, own.baseCommit, env);
    return (await mergeCommits(git, own.commit, theirs, env)).conflicts;
  }
}
