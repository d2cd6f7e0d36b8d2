/** Decides what a checkout will be, or says why there can be none. It changes nothing. */

import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { SessionSpec } from '../../../protocol/session.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import { liesWithin } from '../../system/lies-within.ts';
import type { CheckoutRecord } from '../sessions/checkout-record.ts';
import { branchesOf, freeBranchName, rivalBranch } from './git/branches.ts';
import { locateRepository, objectFoldersOf } from './git/locate.ts';
import type { GitDirectory } from './git/runner.ts';
import { resolveBase } from './resolve-base.ts';
import type { TaskContext } from './task.ts';

/** They say how files lie on the disk, and run nothing. */
const COPIED_SETTINGS = ['core.ignorecase', 'core.precomposeunicode', 'core.excludesfile'];

function refusal(message: string): HubError {
  return new HubError('invalid_session', message);
}

/** The folder that holds a session's checkout. No container mounts it, so none can put a link in the checkout's place. */
export function checkoutFolderOf(dataDir: string, id: string): string {
  return join(dataDir, 'checkouts', id);
}

export function checkoutPathOf(dataDir: string, id: string): string {
  return join(checkoutFolderOf(dataDir, id), 'workspace');
}

/** The user's settings, with those of `git`'s directory on top. */
export async function readGitSettings(git: GitDirectory): Promise<Map<string, string>> {
  const listed = await git.text(['config', '--list', '-z'], { userSettings: 'read' });
  const pairs = listed.split('\0').map((field) => /^([^\n]*)\n?(.*)$/s.exec(field) ?? []);
  return new Map(pairs.map(([, name = '', value = '']) => [name, value]));
}

export function copiedSettings(settings: Map<string, string>): Record<string, string> {
  return Object.fromEntries([...settings].filter(([name]) => COPIED_SETTINGS.includes(name)));
}

async function chooseBranch(git: GitDirectory, id: string, given?: string): Promise<string> {
  const branches = [...(await branchesOf(git)).keys()];
  if (given === undefined) return freeBranchName(branches, `simplex/${id}`);
  const { code } = await git.run(['check-ref-format', `refs/heads/${given}`], { accept: [0, 1] });
  if (code !== 0 || given.startsWith('-') || given === 'HEAD') throw refusal(`"${given}" cannot be a branch's name`);
  const rival = rivalBranch(branches, given);
  if (rival)
    throw refusal(`the branch "${rival}" exists; name a new one, and give that one as the base to go on from it`);
  return given;
}

async function notesOnPartialClone(
  git: GitDirectory,
  settings: Map<string, string>,
  commit: string,
): Promise<string[]> {
  if (![...settings.keys()].some((name) => /^(extensions\.partialclone|remote\..*\.promisor)$/.test(name))) return [];
  const objects = await git.text(['rev-list', '--objects', '--no-walk', '--missing=print', commit]);
  if (!/^\?/m.test(objects))
    return ['The repository is a partial clone, so the agent may not see files of older commits.'];
  const advice = 'check the base out there once, in full, so that git fetches them';
  throw refusal(`the repository is a partial clone that lacks files of the base; ${advice}`);
}

export async function planCheckout(context: TaskContext, id: string, spec: SessionSpec): Promise<CheckoutRecord> {
  const { workspace } = spec;
  const wanted = typeof spec.checkout === 'object' ? spec.checkout : {};
  if (!workspace) throw refusal('a checkout needs a repository; name it as the workspace');
  if (!isDirectory(workspace)) throw refusal(`the folder ${workspace} does not exist`);
  await context.git.require();
  const place = locateRepository(workspace);
  if (!place) throw refusal(`${workspace} is in no git repository; run git init and commit there, or work in place`);
  const { root } = place;
  if (liesWithin(root, context.dataDir)) {
    const why = `the data directory ${context.dataDir} is inside ${root}, and so would its checkouts be`;
    throw refusal(`${why}; give a --data-dir outside the repository, or work in place`);
  }
  if (liesWithin(join(context.dataDir, 'checkouts'), root)) {
    throw refusal(`${root} is another session's checkout; name its repository, and its branch as the base`);
  }
  const git = context.git.at(place.own);
  const ofTasks = context.sessions
    .all()
    .flatMap(({ record: { checkout } }) => (checkout?.gitDirectory === place.common ? [checkout.branch] : []));
  const [settings, { base, commit, note }, branch] = await Promise.all([
    readGitSettings(git),
    resolveBase(git, { root, given: wanted.base, ofTasks }),
    chooseBranch(git, id, wanted.branch),
  ]);
  const [name, email] = [settings.get('user.name'), settings.get('user.email')];
  const notes = await notesOnPartialClone(git, settings, commit);
  if (note) notes.push(note);
  if (!name || !email) notes.push('Git has no user.name and user.email here, so commits are made as simplex-hub.');
  return {
    ...{ path: checkoutPathOf(context.dataDir, id), branch, base, baseCommit: commit, repository: root },
    ...{ state: 'preparing', notes, landed: null, hasFilters: false, setup: 'due' },
    folder: relative(root, realpathSync(workspace)),
    gitDirectory: place.common,
    objects: objectFoldersOf(place.common),
    objectFormat: commit.length === 64 ? 'sha256' : 'sha1',
    refs: `refs/simplex/${id}-${randomBytes(4).toString('hex')}`,
    identity: name && email ? { name, email } : null,
    settings: copiedSettings(settings),
  };
}
