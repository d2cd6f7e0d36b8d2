import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { task } from '../checkouts/support.ts';
import { until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

export const lines = (changes = {}) =>
  Array.from({ length: 20 }, (_, index) => `${changes[index + 1] ?? `line ${index + 1}`}\n`).join('');

export const project = (commands) => ({ '.simplex/project.jsonc': JSON.stringify(commands) });

/** A task whose checkout is there, with `files` written into it. */
export async function landable(hub, id, repo, files = {}, ...rest) {
  const made = await task(hub, id, repo, ...rest);
  await made.list();
  made.files.write(files);
  const landing = () => hub.api.changes.landing.query({ id });
  return {
    ...made,
    landing,
    /** Also waits for the task's own branch to follow. */
    async land(more = {}) {
      const result = await hub.api.changes.land.mutate({ id, ...more });
      await made.checkpoints();
      return result;
    },
    update: () => hub.api.changes.update.mutate({ id }),
    push: (more = {}) => hub.api.changes.push.mutate({ id, ...more }),
    overlaps: () => hub.api.changes.overlaps.query({ id }),
    printed: (text) => until(async () => (await landing()).underWay?.output.includes(text), `${id} to print ${text}`),
    inPhase: (phase) => until(async () => (await landing()).underWay?.phase === phase, `${id} to be ${phase}`),
  };
}

/** All of the owner's work that is not committed. */
export function ownWork(repo) {
  const untracked = repo.git('ls-files', '-z', '--others').split('\0').filter(Boolean);
  return {
    staged: repo.git('diff', '--cached'),
    unstaged: repo.git('diff'),
    untracked: Object.fromEntries(untracked.map((name) => [name, repo.read(name)])),
    stash: repo.git('stash', 'list'),
  };
}

export const leftoversIn = (repo) =>
  readdirSync(join(repo.path, '.git'), { recursive: true }).filter((name) => /\.lock$|simplex-index/.test(name));

export const decide = (hub, { id }, decision = 'approved') => hub.api.approval.decide.mutate({ id, decision });

/** A PATH with every program of this one, but for those named. */
export function pathWithout(...names) {
  const bin = join(tempDir(), 'bin');
  mkdirSync(bin);
  for (const folder of process.env.PATH.split(':').filter((each) => existsSync(each))) {
    const fresh = readdirSync(folder).filter((name) => !names.includes(name) && !existsSync(join(bin, name)));
    if (fresh.length > 0) execFileSync('ln', ['-sf', ...fresh.map((name) => join(folder, name)), bin]);
  }
  return bin;
}

export const textOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '');
