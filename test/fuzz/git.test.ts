/** Whatever reads or writes one of git's formats is held against git. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { codeLinesOf, diffRowsOf, linesInRow } from '../../panel/changes/diff/lines.ts';
import { patchLines } from '../../src/cli/review/patch.ts';
import { fileDiff } from '../../src/hub/checkouts/file-diff.ts';
import { headOfClone, repositoryAt, tipsOfClone } from '../../src/hub/checkouts/git/locate.ts';
import { ignoreLineFor, nulSeparated, rawPath, shownPath } from '../../src/hub/checkouts/git/raw-paths.ts';
import { GitDirectory } from '../../src/hub/checkouts/git/runner.ts';
import { writeSkeleton } from '../../src/hub/checkouts/git/skeleton.ts';
import { countChanges, listTree } from '../../src/hub/checkouts/git/trees.ts';
import { mergeCommits } from '../../src/hub/landing/merge/three-way.ts';
import { formatGitConfig, readGitConfig } from '../../src/worker/sandbox/policy/git-config.ts';
import { repository } from '../checkouts/support.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { holds, listOf, mutated, ODD, pick, TIMEOUT_MS, textOf } from './support.ts';

needs('git');

/** `property` gets a repository with one commit, and the hub's way to run git in it. */
function inRepository(name, arbitraries, property, options) {
  const body = () => {
    const repo = repository();
    const git = new GitDirectory(join(repo.path, '.git'), process.env);
    return holds(arbitraries, (...values) => property({ repo, git }, ...values), options);
  };
  test(name, body, TIMEOUT_MS);
}

const name = textOf([' b/', ' => ', '!', ':100644 ', 'CONFLICT (a): '], 4).map(
  (text) => `${text.replaceAll('/', '')}f`,
);
const content = textOf(['\n', '\r\n', 'line\n'.repeat(9), '@@ -1 +1 @@\n', '\\ No newline\n', '--- a\n', '+', '-']);
const files = listOf(fc.tuple(name, content, pick('100644', '100755')), 5);

/** Makes a commit of exactly these files on a branch, and gives its id. */
async function commitOf(git, branch, entries, parent = '') {
  const quoted = (path) => [...Buffer.from(path)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  const changes = entries.map(
    ([path, text, mode]) => `M ${mode} inline "${quoted(path)}"\ndata ${Buffer.byteLength(text)}\n${text}\n`,
  );
  const head = `commit refs/heads/${branch}\nmark :1\ncommitter a <a@a.test> 1 +0000\ndata 0\n${parent && `from ${parent}\n`}`;
  const input = `${head}deleteall\n${changes.join('')}\nget-mark :1\n`;
  return git.text(['fast-import', '--quiet', '--force'], { input, settings: ['core.fsync=none'] });
}

/** Two versions in which files are added, removed, edited and renamed. */
const versions = fc.tuple(files, files, listOf(content, 3)).map(([before, fresh, edits]) => {
  const edited = edits.flatMap((text, at) => (before[at] ? [[before[at][0], text + before[at][1], '100644']] : []));
  return [before, [...fresh, ...edited, ...before.slice(3).map(([path, ...rest]) => [`${path}2`, ...rest])]];
});

inRepository(
  'a change is listed, counted, drawn and written as a patch that git applies',
  [versions],
  async ({ repo, git }, [before, after]) => {
    const [from, to] = [await commitOf(git, 'from', before), await commitOf(git, 'to', after)];
    const texts = (entries) => new Map(entries.map(([path, text]) => [path, text]));
    const [old, fresh] = [texts(before), texts(after)];
    expect(new Set((await listTree(git, to)).map(({ path }) => shownPath(path)))).toEqual(new Set(fresh.keys()));

    const diffs = await Promise.all((await countChanges(git, from, to)).map((change) => fileDiff(git, change)));
    for (const { path, oldPath, hunks, added, removed } of diffs) {
      const lines = codeLinesOf(hunks);
      const count = (wanted) => lines.filter(({ kind }) => kind === wanted).length;
      expect([count('added'), count('removed')]).toEqual([added, removed]);
      for (const line of lines) {
        const [file, number] =
          line.kind === 'removed' ? [old.get(oldPath ?? path), line.old] : [fresh.get(path), line.new];
        expect(line.text + { lf: '\n', crlf: '\r\n', none: '' }[line.ending]).toBe(file.split(/(?<=\n)/)[number - 1]);
      }
      expect(new Set(diffRowsOf(lines, 'split').flatMap(linesInRow))).toEqual(new Set(lines));
    }
    repo.git('read-tree', from);
    const input = diffs
      .flatMap(patchLines)
      .map((line) => `${line}\n`)
      .join('');
    await git.run(['apply', '--cached', '--allow-empty'], { input, workTree: repo.path });
    expect(repo.git('write-tree')).toBe(repo.git('rev-parse', `${to}^{tree}`));
  },
  { runs: 12 },
);

inRepository(
  'a merge names exactly the files that conflict',
  [fc.uniqueArray(name, { maxLength: 5 })],
  async ({ git }, names) => {
    const side = (text, count) => names.map((path, at) => [path, at < count ? text : 'base', '100644']);
    const base = await commitOf(git, 'base', side('', 0));
    const [ours, theirs] = [await commitOf(git, 'a', side('a', 3), base), await commitOf(git, 'b', side('b', 5), base)];
    const { conflicts, notes } = await mergeCommits(git, ours, theirs);
    expect(conflicts.map(shownPath).sort()).toEqual(names.slice(0, 3).sort());
    expect(notes).toHaveLength(conflicts.length);
  },
  { runs: 8 },
);

inRepository(
  'the line that ignores a file ignores that file',
  [fc.uniqueArray(name, { minLength: 2, maxLength: 20 })],
  async ({ repo, git }, names) => {
    const paths = names.map(rawPath);
    const ignored = paths.filter((path, at) => at % 2 === 0 && !/[\r\n]/.test(path));
    fs.writeFileSync(join(repo.path, '.git/info/exclude'), ignored.map(ignoreLineFor).join(''), 'latin1');
    const call = { workTree: repo.path, input: nulSeparated(paths.map((path) => `./${path}`)), accept: [0, 1] };
    expect(await git.fields(['check-ignore', '-z', '--stdin'], call)).toEqual(ignored.map((path) => `./${path}`));
  },
  { runs: 10 },
);

const LEGAL = ODD.filter((character) => !/[\p{Cc} ?*[\\:.]/u.test(character) || character === '\u0085');
const branch = textOf(['x/y'], 4, LEGAL).map((text) => `n${text}`);
inRepository(
  'branches are read from a clone as git reads them, packed or not',
  [fc.uniqueArray(branch, { minLength: 1, maxLength: 6 }), fc.boolean(), fc.boolean()],
  async ({ repo, git }, names, isPacked, hasLatin1) => {
    const commit = repo.git('rev-parse', 'main');
    const refs = names.map((each, at) => `refs/heads/${at}/${each}`);
    const update = (verb, all) =>
      git.run(['update-ref', '--stdin'], {
        input: Buffer.from(all.map((ref) => `${verb} ${ref} ${commit}\n`).join(''), 'latin1'),
        settings: ['core.fsync=none'],
      });
    const all = [...refs.map(rawPath), ...(hasLatin1 ? ['refs/tags/caf\xe9'] : [])];
    await update('create', all);
    try {
      if (isPacked) repo.git('pack-refs', '--all');
      fs.writeFileSync(join(repo.path, '.git/HEAD'), `ref: ${refs[0]}\n`);
      expect(headOfClone(repo.path)).toBe(commit);
      expect([...tipsOfClone(repo.path).keys()].sort()).toEqual([...refs, 'refs/heads/main'].sort());
    } finally {
      await update('delete', all);
    }
  },
  {
    runs: 12,
    examples: [
      [['n\u2028a'], true, false],
      [['n\u00a0'], false, false],
      [['n'], true, true],
    ],
  },
);

inRepository(
  'damaged pointers and refs give a commit, a place or nothing',
  [mutated(['ref: refs/heads/main\n']), mutated(['gitdir: ../.git\n'], ['/'])],
  ({ repo }, head, pointer) => {
    repo.write({ '.git/HEAD': head, 'linked/.git': pointer });
    expect(headOfClone(repo.path) ?? '0'.repeat(40)).toMatch(/^[0-9a-f]{40}$/);
    expect([undefined, join(repo.path, '.git')]).toContain(repositoryAt(join(repo.path, 'linked'))?.common);
  },
  { runs: 100 },
);

const CONFIG = '[core]\n\tbare\n[remote "o\\"r.ig"]\n\turl = "a b" ; note\n\tpush = x\\\ny\\t\\n\n[a.b]\nc = é\n';
test(
  "git's settings are written as git reads them back",
  async () => {
    const folder = tempDir();
    const settingsIn = (text) => {
      fs.writeFileSync(join(folder, 'config'), text);
      return readGitConfig(join(folder, 'config'));
    };
    await holds(
      [mutated([CONFIG]), textOf(['\b'])],
      (text, value) => {
        const settings = settingsIn(text);
        if (settings) expect(settingsIn(formatGitConfig(settings))).toEqual(settings);
        writeSkeleton(folder, { objectFormat: 'sha1', branch: 'b', settings: { 'user.name': value }, files: {} });
        const read = execFileSync('git', ['config', '-z', '--file', join(folder, 'config'), 'user.name']);
        expect(read.toString()).toBe(`${value}\0`);
      },
      {
        runs: 40,
        examples: [
          ['bare = 1\n', ''],
          ['[a "\0"]\nb', ''],
        ],
      },
    );
  },
  TIMEOUT_MS,
);
