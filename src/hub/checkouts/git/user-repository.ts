import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type CheckpointStore, HUB_IDENTITY, identityVariables, packOf } from './checkpoint-store.ts';
import { readGitFile } from './locate.ts';
import type { GitDirectory } from './runner.ts';

/** Git holds a ref's lock for an instant. One of ours that is this old was left by a kill. */
const STALE_LOCK_MS = 5000;

/** `refs` is the prefix of the session's own refs, which no other session ever has. */
export type TaskRefs = { branch: string; refs: string; createdAt: number };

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

  /** Moves the branch to a commit of the store. False if the user has taken it over, which is for good. */
  async publish(store: CheckpointStore, commit: string, base: string): Promise<boolean> {
    const refs = await this.#read();
    const at = this.#ownTip(refs);
    if (at === null) {
      if (refs.has(this.#marker)) await this.disown();
      return false;
    }
    if (at === commit) return true;
    await this.receive(store, commit, [base]);
    await this.#transact([this.#branch, this.#marker].map((ref) => `update ${ref} ${commit} ${at}`));
    return true;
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

  #ownTip(refs: Map<string, { commit: string; isCheckedOut: boolean }>): string | null {
    const branch = refs.get(this.#branch);
    if (!branch || branch.commit !== refs.get(this.#marker)?.commit) return null;
    return branch.isCheckedOut || this.#wasCheckedOut() ? null : branch.commit;
  }

  /** The user may have been on it and left again since the last look. */
  #wasCheckedOut(): boolean {
    const linked = join(this.git.path, 'worktrees');
    const folders = [
      this.git.path,
      ...(existsSync(linked) ? readdirSync(linked) : []).map((name) => join(linked, name)),
    ];
    const lines = folders.flatMap((folder) => readGitFile(folder, 'logs/HEAD').split('\n'));
    return lines.some((line) => {
      if (!line.endsWith(` to ${this.task.branch}`)) return false;
      const [, seconds] = /> (\d+) [-+]\d+\tcheckout: /.exec(line) ?? [];
      return Number(seconds) >= Math.floor(this.task.createdAt / 1000);
    });
  }

  /** Our refs, with the branch unless there are none. */
  async #read(): Promise<Map<string, { commit: string; isCheckedOut: boolean }>> {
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
    for (const command of commands) {
      const lock = join(this.git.path, `${command.split(' ')[1]}.lock`);
      const lockedAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Date.now() - lockedAt > STALE_LOCK_MS) rmSync(lock, { force: true });
    }
    // Between `start` and `commit`, so that input which a kill cuts short changes nothing.
    const input = ['start', ...commands, 'commit', ''].join('\n');
    await this.git.run(['update-ref', '--no-deref', '-m', 'simplex-hub', '--stdin'], {
      input,
      env: identityVariables(HUB_IDENTITY),
    });
  }
}
