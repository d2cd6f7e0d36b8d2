/**
 * Moves the user's branch, and its files where it is checked out. One detached shell does all of it under the index's
 * lock, so it goes on to its end if the hub is killed. If it is killed too, `concludeMove` repairs what it left.
 */
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HUB_IDENTITY, identityVariables } from '../../checkouts/git/checkpoint-store.ts';
import { readGitFile } from '../../checkouts/git/locate.ts';
import { rawPath } from '../../checkouts/git/raw-paths.ts';
import { outwaitStrays } from '../../checkouts/git/strays.ts';
import { compareTrees } from '../../checkouts/git/trees.ts';
import type { Task } from '../../checkouts/task.ts';
import { blocked, type Refused } from '../merge/proposal.ts';
import { isAncestor, tipOf } from '../merge/three-way.ts';
import { repairFiles } from './repair.ts';
import { gitInWorktree, inTheWay, type Worktree } from './worktrees.ts';

/** The variable by which the script and all that it starts are known. */
const MARK = 'SIMPLEX_HUB_MOVE';
/** How far apart two clocks' readings of one moment may be. */
const SLACK_MS = 2000;
const NEXT_INDEX = 'simplex-index';

export type BaseMove = { branch: string; from: string; to: string; worktree: Worktree | null; folder: string };

/** The branch moves first, so where it stands says which way a repair must go. `pid` can be made only once. */
const SCRIPT = `folder=$1 ref=$2 from=$3 to=$4 note=$5 root=$6
trap '' HUP INT TERM PIPE
set -C
echo $$ >"$folder/pid" || exit
exec >"$folder/said" 2>&1
locked=
end() {
  [ -z "$locked" ] || rm -f "$GIT_DIR/${NEXT_INDEX}" "$GIT_DIR/index.lock"
  echo "$1" >"$folder/end"
  exit 0
}
move() {
  : >>"$folder/moving"
  git update-ref -m "$note" "$ref" "$2" "$1"
}
if [ -z "$root" ]; then
  move "$from" "$to" && end moved
  end refused
fi
for try in 1 2 3 4 5 6 7 8 9 10; do
  if (: >"$GIT_DIR/index.lock") 2>/dev/null; then locked=1; break; fi
  sleep 0.2
done
[ -n "$locked" ] || end locked
echo "$to" >>"$GIT_DIR/index.lock" || end refused
[ "$(git symbolic-ref -q HEAD)" = "$ref" ] && [ ! -e "$GIT_DIR/MERGE_HEAD" ] || end refused
export GIT_INDEX_FILE="$GIT_DIR/${NEXT_INDEX}"
cp -pf "$GIT_DIR/index" "$GIT_INDEX_FILE" || end refused
git update-index -q --ignore-submodules --unmerged --refresh >/dev/null
git read-tree -n -m -u "$from" "$to" || end refused
move "$from" "$to" || end refused
: >"$folder/writing"
git read-tree -m -u "$from" "$to" && mv -f "$GIT_INDEX_FILE" "$GIT_DIR/index" && end moved
move "$to" "$from"
end torn`;

export function moveFolderOf(task: Task): string {
  return task.store.pathOf(`move-${crypto.randomUUID()}`);
}

/** Call `concludeMove` afterwards, also if this throws. */
export async function performMove(task: Task, { branch, from, to, worktree, folder }: BaseMove): Promise<void> {
  const { git, call } = worktree ? await gitInWorktree(task, worktree) : { git: task.repository.git, call: {} };
  mkdirSync(folder);
  writeFileSync(join(folder, 'script'), SCRIPT);
  const env = { ...call.env, [MARK]: folder, ...identityVariables(task.checkout.identity ?? HUB_IDENTITY) };
  // As an alias, every git in the script has the settings and variables that the hub's own have.
  const settings = [...(call.settings ?? []), 'alias.simplex-move=!sh'];
  const args = [
    join(folder, 'script'),
    folder,
    `refs/heads/${branch}`,
    from,
    to,
    `simplex-hub: land ${task.session.id}`,
  ];
  await git.run(['simplex-move', ...args, worktree?.root ?? ''], { ...call, env, settings });
}

/** Waits for a script that outlived its hub, and for a git that outlived the script. One that has not begun never will. */
async function awaitScript(folder: string): Promise<void> {
  if (readGitFile(folder, 'end')) return;
  try {
    writeFileSync(join(folder, 'pid'), 'none\n', { flag: 'wx' });
  } catch {
    await outwaitStrays(`${MARK}=${folder}`);
  }
}

/** Ours hold the commit's name. One that holds nothing is ours only if it dates from the moment of the kill. */
function removeOwnLocks(task: Task, { branch, from, to, worktree, folder }: BaseMove): void {
  const { gitDirectory } = task.checkout;
  const own = worktree?.own ?? gitDirectory;
  const timeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Number.NaN;
  const locks = [
    [gitDirectory, `refs/heads/${branch}.lock`, 'moving'],
    [own, 'HEAD.lock', 'moving'],
    [own, 'index.lock', 'pid'],
  ] as const;
  for (const [place, name, mark] of locks) {
    const path = join(place, name);
    const isOfThatMoment = Math.abs(timeOf(path) - timeOf(join(folder, mark))) < SLACK_MS;
    const isBlank = isOfThatMoment && statSync(path).size === 0;
    if (isBlank || [from, to].includes(readGitFile(place, name).trim())) rmSync(path, { force: true });
  }
  for (const name of [NEXT_INDEX, `${NEXT_INDEX}.lock`]) rmSync(join(own, name), { force: true });
}

async function whyNotMoved(task: Task, { branch, from, to, worktree, folder }: BaseMove): Promise<Refused> {
  const end = readGitFile(folder, 'end').trim();
  if (end === '') return blocked('the landing was cut short before it changed anything; land again');
  if (end === 'locked') {
    return blocked(
      `${worktree?.own}/index.lock exists; let the git command that holds it end, or remove it if there is none`,
    );
  }
  const said = readGitFile(folder, 'said').trim().slice(-2000);
  const changes = await compareTrees(task.repository.git, from, to);
  const named = changes.map(({ path }) => path).filter((path) => rawPath(said).includes(`'${path}'`));
  if (worktree && end === 'refused' && named.length > 0) return inTheWay(worktree.root, named);
  const guess = task.lacksRoom ? 'the disk is full; make room' : 'you changed its checkout meanwhile';
  return blocked(`git did not move ${branch}: ${said || `${guess}, and land again`}`);
}

/** Leaves branch and files in agreement, with no lock of ours. `null` if the branch has moved. It can be repeated. */
export async function concludeMove(task: Task, move: BaseMove): Promise<Refused | null> {
  const { branch, from, to, worktree, folder } = move;
  const { git } = task.repository;
  await awaitScript(folder);
  const end = readGitFile(folder, 'end').trim();
  if (end === 'moved') return null;
  if (end === '') removeOwnLocks(task, move);
  const tip = await tipOf(git, branch);
  const mayBeTorn = (end === '' || end === 'torn') && (tip === to || existsSync(join(folder, 'writing')));
  if (worktree && existsSync(worktree.root) && mayBeTorn && (tip === to || tip === from)) {
    await repairFiles(task, worktree, { branch, wanted: tip, other: tip === to ? from : to });
  }
  // The commit has no ref until the branch moves, so a `git gc` may have taken it.
  const hasMoved = tip !== null && (await isAncestor(git, to, tip).catch(() => false));
  return hasMoved ? null : whyNotMoved(task, move);
}
