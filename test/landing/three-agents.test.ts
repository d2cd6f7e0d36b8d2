import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../checkouts/support.ts';
import { ROOT } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { command } from '../worker/support/provider.ts';
import { decide, landable, leftoversIn, ownWork, project } from './support.ts';

test('three agents work at once on this project beside its owner: one is corrected, one conflicts, one fails', async () => {
  needs('history', 'bubblewrap');
  await using hub = await startHub();
  const repo = folder(join(tempDir(), 'simplex-hub'));
  folder(ROOT).git('clone', '-q', '.', repo.path);
  repo.git('checkout', '-qB', 'main');
  repo.git('config', 'user.name', 'Owner');
  repo.git('config', 'user.email', 'owner@example.com');
  const start = repo.commit(project({ check: `'${process.execPath}' -e 'await import("./protocol/text.ts")'` }));
  repo.write({ LICENSE: 'staged\n' });
  repo.git('add', 'LICENSE');
  repo.write({ 'CHANGELOG.md': 'unsaved\n', 'notes.txt': 'untracked\n' });
  const work = ownWork(repo);

  const agent = (id) => landable(hub, id, repo, {}, { checkout: true }, 'auto');
  const [reviewed, rival, broken] = await Promise.all(['reviewed', 'rival', 'broken'].map(agent));
  const edits = new Map([
    [reviewed, "sed -i '1s/$/ tpyo/' README.md"],
    [rival, "sed -i '1s/$/ rival/' README.md && git commit -qam 'Name the rival'"],
    [broken, "echo 'export const = ;' >>protocol/text.ts"],
  ]);
  await Promise.all([...edits].map(([each, edit]) => each.run(edit, `Task ${each.id}`)));
  expect(await reviewed.overlaps()).toEqual([{ sessionId: 'rival', paths: ['README.md'], conflicts: ['README.md'] }]);
  expect(await broken.overlaps()).toEqual([]);

  const [hunk] = (await reviewed.diff('README.md')).hunks;
  expect(hunk.lines[1]).toMatch(/^\+.* tpyo$/);
  reviewed.provider.script.push(command('sed -i 1s/tpyo/fixed/ README.md'), 'done');
  const comments = [{ path: 'README.md', line: hunk.newStart, side: 'new', text: 'Spelling.' }];
  await reviewed.finish((await hub.api.changes.comment.mutate({ id: 'reviewed', comments })).requestId);
  expect(reviewed.heard().at(-1)).toMatch(/> 1 \| .* tpyo\n.*Spelling\./s);
  const landing = reviewed.land();
  await decide(hub, await hub.approval('reviewed'));
  expect(await landing).toMatchObject({ status: 'landed', check: { exitCode: 0 } });

  expect(await Promise.all([rival.land(), broken.land()])).toMatchObject([
    { status: 'conflict', files: ['README.md'] },
    { status: 'check-failed', check: { output: expect.stringContaining('text.ts') } },
  ]);
  rival.provider.script.push(command("sed -i '1,3d; 4s/$/ rival/; 5d' README.md"), 'done');
  await rival.finish((await rival.update()).requestId);
  expect((await rival.land()).status).toBe('landed');

  expect(repo.git('log', '--format=%an: %s', `${start}..main`)).toBe('Owner: Name the rival\nOwner: Task reviewed');
  expect(repo.git('diff', '--numstat', start, 'main')).toBe('1\t1\tREADME.md');
  expect(repo.read('README.md').split('\n')[0]).toMatch(/ fixed rival$/);
  expect([ownWork(repo), leftoversIn(repo)]).toEqual([work, []]);
  expect(await broken.changed()).toEqual(['modified protocol/text.ts']);
  repo.git('fsck');
});
