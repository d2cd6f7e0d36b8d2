/** The readers of git's status and reflog, on what git itself writes. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { CheckpointStore } from '../../src/hub/checkouts/git/checkpoint-store.ts';
import { shownPath } from '../../src/hub/checkouts/git/raw-paths.ts';
import { GitDirectory } from '../../src/hub/checkouts/git/runner.ts';
import { scanWorkspace } from '../../src/hub/checkouts/workspace/scan.ts';
import { WorkTree } from '../../src/hub/checkouts/workspace/work-tree.ts';
import { snapshotIndex } from '../../src/worker/sandbox/guard/stale-files.ts';
import { reflogEnd, undoingCommits } from '../../src/worker/sandbox/guard/undoing-commits.ts';
import { gitLayoutAt } from '../../src/worker/sandbox/policy/git-layout.ts';
import { repository } from '../checkouts/support.ts';
import { needs } from '../support/needs.ts';
import { fuzz, pick, textOf } from './support.ts';

needs('git');

const name = textOf(['? ', '!! ', '# branch.oid ', '1 .M ', ' -> ', '  '], 4).map((text) => `${text}f`);
const STATES = ['clean', 'edited', 'deleted', 'new', 'ignored'];
const files = fc.uniqueArray(fc.tuple(name, pick(...STATES)), {
  minLength: 6,
  maxLength: 12,
  selector: ([path]) => path,
});
const NO_LIMITS = { maxFileBytes: 1e6, maxBytes: 1e6, filtered: 'take', hidden: [], indexStamp: '' };

fuzz(
  'status gives each file its own name and state',
  [files],
  async (entries) => {
    const named = (...states) =>
      entries.filter(([, state]) => states.includes(state)).map(([path, state]) => `${path}.${state}`);
    const filled = (paths, text) => Object.fromEntries(paths.map((path) => [path, text]));
    const tracked = named('clean', 'edited', 'deleted');
    const repo = repository({ '.gitignore': '*.ignored\n', ...filled(tracked, 'old') });
    repo.write(filled(named('edited', 'new', 'ignored'), 'other'));
    for (const path of named('deleted')) fs.rmSync(join(repo.path, path));

    const pointedAt = tracked.map((path) => join(repo.path, path));
    const guarded = [...snapshotIndex(gitLayoutAt(repo.path), pointedAt).files];
    expect(new Map(guarded.map(([path, { isClean }]) => [path, isClean]))).toEqual(
      new Map(tracked.map((path) => [path, path.endsWith('.clean')])),
    );

    const store = new CheckpointStore(new GitDirectory(join(repo.path, '.git'), process.env));
    const shown = (paths) => [...paths].map(shownPath).sort();
    expect(shown(await new WorkTree(repo.path, store).ignored())).toEqual(named('ignored').sort());
    const scan = await scanWorkspace(store, repo.path, NO_LIMITS);
    expect(shown(scan.changedAt.keys())).toEqual(named('edited', 'deleted', 'new').sort());
    expect(scan).toMatchObject({ comparedWith: repo.git('rev-parse', 'HEAD'), wasInterrupted: false, leftOut: [] });
  },
  { runs: 5 },
);

const words = textOf(['\tcommit: ', '> 1 +0000\t', `\r${'0'.repeat(40)} ${'1'.repeat(40)} a\tcommit: `], 4);
fuzz(
  'a commit that undoes a guarded file is found in the reflog, whoever made it with whatever message',
  [name, words, words, pick([], ['--amend'])],
  (path, author, message, flags) => {
    const repo = repository({ [path]: 'kept', other: '' });
    const layout = gitLayoutAt(repo.path);
    const pointedAt = [join(repo.path, path)];
    const before = { index: snapshotIndex(layout, pointedAt), reflogEnd: reflogEnd(layout) };
    const git = (...args) => repo.git('-c', `user.name=a${author}z`, ...args);
    git('update-index', '--cacheinfo', '100644', git('rev-parse', 'HEAD:other'), path);
    git('commit', '-q', '--allow-empty-message', '-m', message, ...flags);
    const commit = git('rev-parse', 'HEAD');
    git('update-ref', '-m', `moved ${message}`, 'HEAD', 'HEAD@{1}');
    expect(undoingCommits(layout, pointedAt, before)).toEqual([
      expect.stringContaining(`Commit ${commit.slice(0, 12)} undid a change to ${path},`),
    ]);
  },
  {
    runs: 5,
    examples: [
      ['f', '', '', []],
      ['f', '\t', 'a', []],
    ],
  },
);
