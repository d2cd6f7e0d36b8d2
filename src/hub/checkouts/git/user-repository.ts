import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { branchesOf, freeBranchName } from './branches.ts';
import { type CheckpointStore, HUB_IDENTITY, identityVariables, packOf } from './checkpoint-store.ts';
import { isLeftForAWhile } from './locate.ts';
import type { GitDirectory } from './runner.ts';

/** Git holds a ref's lock for an instant. One of ours that is this old was left by a kill. */
const STALE_LOCK_MS = 5000;
const LOCK_POLL_MS = 50;

/** Waits for a lock to go, and removes it if it does not. */
async function outwait(lock: string): Promise<void> {
  for (const end = Date.now() + 2 * STALE_LOCK_MS; Date.now() < end; await Bun.sleep(LOCK_POLL_MS)) {
    const stats = statSync(lock, { throwIfNoEntry: false });
    if (!stats) return;
    if (Date.now() - stats.mtimeMs > STALE_LOCK_MS) return rmSync(lock, { force: true });
  }
}

/** `refs` is the prefix of the session's own refs, which no other session ever has. */
export type TaskRefs = { branch: string; refs: string };

/** A branch that the user is on waits until they leave it. One that they have changed is theirs for good. */
export type BranchStanding = 'following' | 'in-use' | 'taken';

type Refs = Map<string, { commit: string; isCheckedOut: boolean }>;

/**
 * What a task keeps in the user's repository: its branch, a ref for each base that it borrows, and a marker that
 * moves with the branch in one transaction. The branch is ours only while the two agree.
 */
export class UserRepository {
  readonly #branch: string;
  readonly #marker: string;

  constructor(
    readonly git: GitDirectory,
    private readonly task: TaskRefs,
  ) {
    this.#branch = `refs/heads/${task.branch}`;
    this.#marker = `${task.refs}/branch`;
  }

  /** Makes the branch and keeps its base from `git gc`. Doing it again changes nothing. */
  async begin(base: string): Promise<void> {
    if ((await this.#read()).size > 0) return;
    const refs = [this.#branch, this.#marker, `${this.task.refs}/${base}`];
    await this.#transact(refs.map((ref) => `create ${ref} ${base}`));
  }

  /** Keeps one more commit of the repository, and its history, from `git gc`. */
  async borrow(commit: string): Promise<void> {
    await this.#transact([`update ${this.task.refs}/${commit} ${commit}`]);
  }

  /** Copies a commit in from the store, with no ref. `known` are commits that the repository has. */
  async receive(store: CheckpointStore, commit: string, known: string[]): Promise<void> {
    const input = await packOf(store.git, [commit, ...known.map((each) => `^${each}`)]);
    await this.git.run(['unpack-objects', '-q'], { input });
  }

  /** Moves the branch to a commit of the store. It is there if the answer is `following`. */
  async publish(store: CheckpointStore, commit: string, base: string): Promise<BranchStanding> {
    const refs = await this.#read();
    const [at, marked] = [refs.get(this.#branch)?.commit, refs.get(this.#marker)?.commit];
    if (marked === undefined) return 'taken';
    if (at === commit) {
      // Git was killed between the two refs.
      if (marked !== commit) await this.#transact([`update ${this.#marker} ${commit}`]);
      return 'following';
    }
    if (at !== marked) {
      await this.disown();
      return 'taken';
    }
    if (this.#isInUse(refs)) return 'in-use';
    await this.receive(store, commit, [base]);
    // The copying takes long enough for the user to check the branch out.
    if (await this.isInUse()) return 'in-use';
    await this.#transact([this.#branch, this.#marker].map((ref) => `update ${ref} ${commit} ${at}`));
    return 'following';
  }

  async isInUse(): Promise<boolean> {
    return this.#isInUse(await this.#read());
  }

  /** Puts a commit of the store on a new branch of the user's, named `stem` if that is free. Returns the name. */
  async branchOff(
    store: CheckpointStore,
    commit: string,
    { stem, base }: Record<'stem' | 'base', string>,
  ): Promise<string> {
    const branches = await branchesOf(this.git);
    const others = [...branches.keys()].filter((name) => branches.get(name) !== commit || !name.startsWith(stem));
    const name = freeBranchName(others, stem);
    if (branches.get(name) === commit) return name;
    await this.receive(store, commit, [base]);
    await this.#transact([`create refs/heads/${name} ${commit}`]);
    return name;
  }

  /** The branch is the user's from here on. */
  async disown(): Promise<void> {
    if (existsSync(join(this.git.path, 'HEAD'))) await this.#transact([`delete ${this.#marker}`]);
  }

  /** Removes our refs, and the branch too if it is ours. */
  async leave(): Promise<void> {
    if (!existsSync(join(this.git.path, 'HEAD'))) return;
    const refs = await this.#read();
    const at = this.#ownTip(refs);
    const own = [...refs.keys()].filter((ref) => ref !== this.#branch).map((ref) => `delete ${ref}`);
    await this.#transact(at === null ? own : [...own, `delete ${this.#branch} ${at}`]);
  }

  #ownTip(refs: Refs): string | null {
    const branch = refs.get(this.#branch);
    if (!branch || branch.commit !== refs.get(this.#marker)?.commit) return null;
    return this.#isInUse(refs) ? null : branch.commit;
  }

  #isInUse(refs: Refs): boolean {
    return refs.get(this.#branch)?.isCheckedOut || isLeftForAWhile(this.git.path, this.task.branch);
  }

  /** Our refs, with the branch unless there are none. */
  async #read(): Promise<Refs> {
    const format = '--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)out%(end)';
    const listed = await this.git.text(['for-each-ref', format, this.#branch, this.task.refs]);
    const rows = listed.split('\n').map((line) => line.split(' '));
    const isOwn = (ref = ''): boolean => ref.startsWith(`${this.task.refs}/`);
    if (!rows.some(([ref]) => isOwn(ref))) return new Map();
    const wanted = rows.filter(([ref]) => isOwn(ref) || ref === this.#branch);
    return new Map(wanted.map(([ref = '', commit = '', out]) => [ref, { commit, isCheckedOut: out === 'out' }]));
  }

  async #transact(commands: string[]): Promise<void> {
    if (commands.length === 0) return;
    const locks = commands.map((command) => join(this.git.path, `${command.split(' ')[1]}.lock`));
    const own = join(this.git.path, this.task.refs);
    const others = (existsSync(own) ? readdirSync(own) : []).filter((name) => name.endsWith('.lock'));
    await Promise.all([...locks, ...others.map((name) => join(own, name))].map(outwait));
    // Between `start` and `commit`, so that input which a kill cuts short changes nothing.
    const input = ['start', ...commands, 'commit', ''].join('\n');
    try {
      const env = identityVariables(HUB_IDENTITY);
      await this.git.run(['update-ref', '--no-deref', '-m', 'simplex-hub', '--stdin'], { input, env });
    } catch (error) {
      // A git that was killed has left its locks, where they would stop the user's own commands.
      await Promise.allSettled(locks.map(outwait));
      throw error;
    }
  }
}
