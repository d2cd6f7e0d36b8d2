import { existsSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Checkpoint } from '../../../protocol/changes.ts';
import type { EntryBody } from '../../../protocol/entries.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { liesWithin } from '../../system/lies-within.ts';
import type { CheckoutRecord, Tracking } from '../sessions/checkout-record.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { CheckpointRows } from '../store/checkpoint-rows.ts';
import type { Write } from '../store/writer.ts';
import { Authorship, type AuthorshipContext } from './authorship.ts';
import type { ClaimKnowledge, ClaimSync, SyncOccasion } from './claim-sync.ts';
import { CheckpointStore, hasRoom } from './git/checkpoint-store.ts';
import { namePaths, type RawPath, shownPath } from './git/raw-paths.ts';
import type { GitRunner } from './git/runner.ts';
import { countChanges } from './git/trees.ts';
import { UserRepository } from './git/user-repository.ts';
import { CheckpointHistory, type CheckpointRecord } from './history.ts';
import { ownAmong } from './own-changes.ts';
import { totalsOf } from './summary.ts';
import type { Scan, ScanOptions } from './workspace/scan.ts';
import { WorkTree } from './workspace/work-tree.ts';

export const MAX_NAMED = 200;
const MAX_UNTOLD_LENGTH = 16_384;
/** The part of a session's limit that one checkpoint may add. A full store still takes small edits. */
const SHARE = 1 / 2;
const SHARE_WHEN_FULL = 1 / 1000;

export type TaskContext = AuthorshipContext & {
  sessions: Sessions;
  log: Log;
  rows: CheckpointRows;
  git: GitRunner;
  dataDir: string;
  limits: Settings['checkpoints'];
  claims: ClaimSync<Task>;
};

/** What a checkpoint may say besides, and what is stored in one transaction with it. */
export type CheckpointDetails = Partial<Pick<CheckpointRecord, 'runId' | 'requestId' | 'rescued'>> & {
  /** Changes to these are the session's own, whenever they were made. */
  own?: ReadonlySet<RawPath>;
  occasion?: SyncOccasion;
  tracking?: Partial<Tracking>;
  writes?: Write[];
  entry?: EntryBody;
};

type Restoring = NonNullable<Tracking['restoring']>;
type Content = Pick<CheckpointRecord, 'tree' | 'commit' | 'head'>;
type Findings = Pick<CheckpointRecord, 'leftOut'> & Partial<Pick<CheckpointRecord, 'foreign' | 'touched' | 'rest'>>;

export function storePathOf(dataDir: string, id: string): string {
  return join(dataDir, 'checkpoints', id);
}

/** One session's files, checkpoints and repository. Change them only inside `Checkouts.withTask`. */
export class Task {
  readonly store: CheckpointStore;
  readonly files: WorkTree;
  readonly history: CheckpointHistory;
  readonly authorship: Authorship;
  /** What the store still took when all that may go had gone, if that was over its limit; else 0. */
  overfullBytes = 0;
  #indexStamp = '';
  #unreadableHead: string | null = null;

  constructor(
    readonly context: TaskContext,
    readonly session: SessionState,
  ) {
    this.store = new CheckpointStore(context.git.at(storePathOf(context.dataDir, session.id)));
    this.files = new WorkTree(this.tracking.root, this.store);
    this.history = new CheckpointHistory(context.rows, session);
    this.authorship = new Authorship(context, session);
  }

  get tracking(): Tracking {
    const { tracking } = this.session.record;
    if (!tracking) throw new HubError('conflict', `session "${this.session.id}" has no checkpoints`);
    return tracking;
  }

  /** Throws for a session that works in place. */
  get checkout(): CheckoutRecord {
    const { checkout } = this.session.record;
    if (checkout) return checkout;
    throw new HubError('conflict', `session "${this.session.id}" works in place, and has no checkout of its own`);
  }

  get repository(): UserRepository {
    const { gitDirectory, branch, refs } = this.checkout;
    return new UserRepository(this.context.git.at(gitDirectory), { branch, refs });
  }

  /** The commit from which changes are counted: the checkout's base, or in place the first checkpoint. */
  get base(): string | null {
    return this.session.record.checkout?.baseCommit ?? this.history.all()[0]?.commit ?? null;
  }

  /** `null` unless the session has a claim in a cluster. */
  get onClaim(): ClaimKnowledge | null {
    const { claim, checkout } = this.session.record;
    return claim && checkout ? this.context.claims.knownOf(this) : null;
  }

  /** A disk that it writes to is full, or nearly. */
  get lacksRoom(): boolean {
    const places = [this.context.dataDir, this.session.record.checkout?.repository ?? this.files.root];
    return places.some((path) => existsSync(path) && !hasRoom(path));
  }

  get scanLimits(): Pick<ScanOptions, 'maxFileBytes' | 'maxBytes' | 'filtered'> {
    const { maxFileBytes, maxBytes } = this.context.limits;
    const filtered = this.session.record.checkout?.hasFilters ? 'leave-out' : 'take';
    return { maxFileBytes, maxBytes: maxBytes * (this.overfullBytes > 0 ? SHARE_WHEN_FULL : SHARE), filtered };
  }

  updateCheckout(change: Partial<CheckoutRecord>): void {
    this.context.sessions.commit(this.session, { checkout: { ...this.checkout, ...change } });
  }

  updateTracking(change: Partial<Tracking>, ...writes: Write[]): void {
    this.context.sessions.commit(this.session, { tracking: { ...this.tracking, ...change } }, ...writes);
  }

  /** Puts a line in the session's log. */
  say(code: string, message: string, more: { tone?: 'info'; detail?: string } = {}): void {
    this.context.sessions.append(this.session, { kind: 'notice', code, message, ...more });
  }

  /** Has the agent told this with its next message. */
  tellAgent(text: string): void {
    this.updateTracking({ untold: this.untoldWith(text) });
  }

  untoldWith(text: string): string {
    return [this.tracking.untold, text].filter(Boolean).join('\n').slice(-MAX_UNTOLD_LENGTH);
  }

  /** Counts changes from another commit of the user's repository, as after a landing or an update. */
  async moveBase(baseCommit: string, others: Partial<CheckoutRecord> = {}): Promise<void> {
    await this.repository.borrow(baseCommit);
    const latest = this.history.latest();
    const changes = latest ? await countChanges(this.store.git, baseCommit, latest.tree) : [];
    const summary = latest && { ...totalsOf(changes), checkpoint: latest.id };
    const checkout = { ...this.checkout, ...others, baseCommit };
    this.context.sessions.commit(this.session, { checkout, tracking: { ...this.tracking, summary } });
  }

  /** The files as they are now. A `review` that finds nothing new gives the latest checkpoint instead of another. */
  async checkpoint(reason: Checkpoint['reason'], details: CheckpointDetails = {}): Promise<CheckpointRecord> {
    const latest = this.history.latest();
    const { checkout } = this.session.record;
    if (latest && checkout && checkout.state !== 'ready') {
      return reason === 'review' ? latest : this.#record(reason, latest, { leftOut: latest.leftOut }, details);
    }
    // It may have brought back a file that is ignored and yet tracked.
    if (reason === 'after-restore') this.#indexStamp = '';
    if (this.onClaim) await this.context.claims.sync(this, details.occasion ?? reason);
    const rest = checkout ? null : await this.authorship.restAt(reason, latest);
    const scan = await this.#scan(latest);
    const content = await this.#commit(scan, latest);
    this.#indexStamp = scan.indexStamp;
    const leftOut = [...(this.onClaim?.leftOut ?? []), ...scan.leftOut.map(shownPath)].slice(0, MAX_NAMED);
    const isSame = content.commit === latest?.commit && Bun.deepEquals(leftOut, latest.leftOut);
    if (latest && isSame && reason === 'review') {
      if (rest !== null && rest !== latest.rest) this.updateTracking({}, this.history.saving({ ...latest, rest }));
      return latest;
    }
    this.#nameLeftOut(leftOut.filter((path) => !latest?.leftOut.includes(path)));
    if (checkout || !latest) return this.#record(reason, content, { leftOut }, details);
    const foreign = this.authorship.foreignIn(scan, latest, details.own);
    const touched = await this.authorship.touchedIn(this.store.git, latest, { scan, tree: content.tree, leftOut });
    return this.#record(reason, content, { leftOut, foreign, touched, rest }, details);
  }

  /** The files on the hub's disk as a commit, which is no checkpoint. */
  async snapshot(): Promise<Content> {
    const latest = this.history.latest();
    const { tree, commit, head } = await this.#commit(await this.#scan(latest), latest);
    return { tree, commit, head };
  }

  /** In place: whether a file has changed since that checkpoint while none of the session's calls was running. */
  async hasForeignEdits(latest: CheckpointRecord): Promise<boolean> {
    const times = await this.files.timesOfChanges(this.#hidden);
    const wasActive = this.context.activityOf(this.session, latest.at);
    return !times.every(wasActive);
  }

  /** Records a commit as the latest checkpoint without looking at the files, which must then be made to match. */
  async adopt(reason: Checkpoint['reason'], commit: string): Promise<CheckpointRecord> {
    const [tree] = await Promise.all([this.store.treeOf(commit), this.store.keep(commit, 'latest')]);
    return this.#record(reason, { tree, commit, head: commit }, { leftOut: [] }, {});
  }

  /** Records the checkpoint before a restore, and with it that the restore has begun. Returns its id. */
  async markRestore(now: CheckpointRecord, whole: string, restore: Omit<Restoring, 'undo'>): Promise<string> {
    const rescued = whole === now.tree ? null : await this.store.commit(whole, [now.commit], 'Before a restore\n');
    if (rescued) await Promise.all([this.store.own([rescued, `^${now.commit}`]), this.store.keep(rescued, 'other')]);
    const undo = this.history.nextId();
    // No file may change before the way back is on the disk.
    const writes = [{ apply() {}, synced: true }];
    const details = { rescued, writes, tracking: { restoring: { ...restore, undo } } };
    await this.#record('before-restore', now, { leftOut: now.leftOut, rest: now.rest }, details);
    return undo;
  }

  get #hidden(): string[] {
    const { dataDir } = this.context;
    const { root } = this.files;
    return liesWithin(root, dataDir) ? [relative(root, dataDir)] : [];
  }

  async #scan(latest: CheckpointRecord | null): Promise<Scan> {
    const options = { ...this.scanLimits, hidden: this.#hidden, indexStamp: this.#indexStamp };
    try {
      return await this.files.scan(options);
    } catch {
      // A file may have changed while git read it, or a power cut have spoilt the index, which is only a cache.
      this.store.tidy();
      rmSync(this.store.pathOf('index'), { force: true });
      if (latest) await this.store.git.run(['read-tree', latest.commit]);
      return this.files.scan({ ...options, indexStamp: '' });
    }
  }

  async #commit(scan: Scan, latest: CheckpointRecord | null): Promise<Content> {
    const { store } = this;
    const { checkout, title } = this.session.record;
    const isInStep = scan.comparedWith === latest?.commit;
    const tree = scan.tree ?? (isInStep ? latest.tree : await store.treeOf(scan.comparedWith));
    const head = checkout ? await this.#collectHead(latest?.head ?? checkout.baseCommit) : null;
    if (latest && tree === latest.tree && head === latest.head) {
      if (!isInStep) await store.keep(latest.commit, 'latest');
      return latest;
    }
    const message = `${title ?? `Work of session ${this.session.id}`}\n`;
    const isCommitted = head !== null && tree === (await store.treeOf(head));
    const parents = head === null ? [] : [head];
    const commit = isCommitted ? head : await store.commit(tree, parents, message, checkout?.identity ?? undefined);
    const known = checkout && [checkout.baseCommit, latest?.commit ?? checkout.baseCommit];
    await Promise.all([known && store.own([commit, ...known.map((each) => `^${each}`)]), store.keep(commit, 'latest')]);
    return { tree, commit, head };
  }

  /** Commits that cannot be read cost the history, and never the files. */
  async #collectHead(known: string): Promise<string> {
    const head = this.files.head();
    if (head === null || head === known || head === this.#unreadableHead) return known;
    try {
      await this.files.collectCommits(head, [known, this.checkout.baseCommit]);
      return await this.store.git.text(['rev-parse', '--verify', `${head}^{commit}`]);
    } catch (error) {
      if (this.lacksRoom) throw error;
      this.#unreadableHead = head;
      this.say('checkpoint', `The checkpoint has the files, but not the agent's commits: ${errorMessage(error)}`);
      return known;
    }
  }

  #nameLeftOut(paths: string[]): void {
    if (paths.length === 0) return;
    const { maxFileBytes } = this.context.limits;
    const kinds = `files over ${maxFileBytes} bytes, unreadable or filtered files and nested repositories`;
    this.say('checkpoint', `Left out of checkpoints, as are all ${kinds}: ${namePaths(paths)}`);
  }

  async #count(next: Pick<CheckpointRecord, 'commit' | 'tree' | 'touched'>): Promise<ReturnType<typeof totalsOf>> {
    const changes = await countChanges(this.store.git, this.base ?? next.commit, next.tree);
    return totalsOf(this.session.record.checkout ? changes : ownAmong(changes, [...this.history.all(), next]));
  }

  async #record(
    reason: Checkpoint['reason'],
    { tree, commit, head }: Content,
    { leftOut, foreign = [], touched = [], rest = null }: Findings,
    details: CheckpointDetails,
  ): Promise<CheckpointRecord> {
    const latest = this.history.latest();
    const { runId = null, requestId = null, rescued = null } = details;
    const { afterRun } = { ...this.tracking, ...details.tracking };
    const id = this.history.nextId();
    const known = tree === latest?.tree ? this.tracking.summary : null;
    const counts = known ?? (await this.#count({ commit, tree, touched }));
    const record = { id, runId, requestId, reason, at: Date.now(), leftOut, tree, commit, head, foreign, afterRun };
    const saved = { ...record, touched, rest, rescued, base: this.session.record.checkout?.baseCommit ?? null };
    const tracking = { summary: { ...counts, checkpoint: id }, ...details.tracking };
    const entries = details.entry ? [this.context.log.prepare(this.session.key, details.entry)] : [];
    this.updateTracking(tracking, this.history.saving(saved), ...entries, ...(details.writes ?? []));
    return saved;
  }
}
