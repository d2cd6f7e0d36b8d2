import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { repository, task } from '../checkouts/support.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { scriptedAgent } from '../worker/support/acp.ts';
import { command } from '../worker/support/provider.ts';
import { landable, lines } from './support.ts';

let hub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub[Symbol.asyncDispose]());

test('a conflict changes nothing, goes to the agent with an update, and lands only once its markers are gone', async () => {
  const repo = repository({ 'a.txt': lines(), 'doc.md': '<<<<<<< HEAD\nis a marker\n' });
  const one = await landable(hub, 'conflict', repo);
  await one.run('sed -i 5s/.*/mine/ a.txt; git commit -qam Mine; echo ">>>>>>> too" >>doc.md');
  const tip = repo.commit({ 'a.txt': lines({ 5: 'theirs' }), 'b.txt': 'b\n' });
  expect(await one.land()).toEqual({ status: 'conflict', files: ['a.txt'] });
  expect([repo.git('rev-parse', 'main'), one.files.read('a.txt')]).toEqual([tip, lines({ 5: 'mine' })]);

  one.provider.script.push('I did nothing');
  const update = await one.update();
  expect(update).toEqual({ status: 'conflict', files: ['a.txt'], requestId: expect.any(String) });
  await one.finish(update.requestId);
  expect(one.heard().at(-1)).toMatch(/These files conflict.*a\.txt/s);
  expect(one.files.read('a.txt')).toBe(
    lines({ 5: '<<<<<<< simplex-task\nmine\n=======\ntheirs\n>>>>>>> simplex-base' }),
  );
  expect(one.files.git('status', '--short')).toBe(' M a.txt\n M doc.md');
  expect(one.files.git('rev-parse', 'main')).toBe(tip);
  expect(await one.changed()).toEqual(['modified a.txt', 'modified doc.md']);
  expect(await one.land()).toEqual({ status: 'conflict', files: ['a.txt'] });

  one.provider.script.push(command("sed -i '/^[<=>]/d' a.txt; git commit -qam Resolve"), 'done');
  await one.finish((await one.update()).requestId);
  expect((await one.land({ commits: true })).status).toBe('landed');
  expect(repo.read('a.txt')).toBe(lines({ 5: 'mine\ntheirs' }));
  expect(repo.git('log', '-p', '-m')).not.toContain('simplex-task');
  repo.git('fsck', '--strict');
});

test('an update with no conflict starts no run, and the agent hears of it with the next message', async () => {
  const repo = repository({ 'a.txt': lines(), 'old.txt': 'o\n' });
  const one = await landable(hub, 'clean', repo, { 'a.txt': lines({ 1: 'mine' }) });
  expect(await one.update()).toEqual({ status: 'current', files: [], requestId: null });
  repo.git('rm', '-q', 'old.txt');
  const tip = repo.commit({ 'a.txt': lines({ 20: 'theirs' }) });
  expect(await one.update()).toEqual({ status: 'updated', files: [], requestId: null });
  expect([one.files.read('a.txt'), one.files.has('old.txt')]).toEqual([lines({ 1: 'mine', 20: 'theirs' }), false]);
  expect([one.files.git('rev-parse', 'HEAD'), one.files.git('status', '--short')]).toEqual([tip, ' M a.txt']);
  expect((await one.list()).files).toMatchObject([{ path: 'a.txt', added: 1, removed: 1 }]);
  await one.run(null);
  expect(one.heard().at(-1)).toContain('all that is on main');
});

test('an update explains a conflict that has no markers, and overwrites no ignored file', async () => {
  const repo = repository({ 'a.txt': 'a\n', '.gitignore': '*.local\n' });
  const one = await landable(hub, 'unusual', repo, { 'x.local': 'mine\n', thing: 'a file\n' });
  rmSync(join(one.files.path, 'a.txt'));
  repo.commit({ 'a.txt': 'changed\n', '.gitignore': '', 'x.local': 'theirs\n', 'thing/inside': 'i\n' });
  await expect(one.update()).rejects.toThrow(/in no checkpoint: x\.local/);
  expect(one.files.read('x.local')).toBe('mine\n');
  rmSync(join(one.files.path, 'x.local'));
  one.provider.script.push('done');
  await one.finish((await one.update()).requestId);
  expect(one.heard().at(-1)).toContain('a.txt deleted in simplex-task and modified in simplex-base');
  expect(await one.land()).toEqual({ status: 'conflict', files: ['a.txt', 'thing~simplex-task'] });
});

test('comments reach the agent as one message with their code, from either side, also in place', async () => {
  const repo = repository({ 'öld.md': lines({ 3: '```' }).replaceAll('\n', '\r\n') });
  const one = await task(hub, 'comments', repo, {});
  await one.run('mv öld.md new.md; sed -i 4s/line/row/ new.md');
  const comment = (...comments) => hub.api.changes.comment.mutate({ id: 'comments', comments, text: 'Nearly.' });
  await expect(comment({ path: 'new.md', line: 21, text: 'x' })).rejects.toThrow('new.md has no line 21');
  await expect(comment({ path: '../x', line: 1, text: 'x' })).rejects.toThrow('has no line 1');
  one.provider.script.push('done');
  const { requestId } = await comment(
    { path: 'new.md', line: 4, side: 'new', text: 'Why a row?' },
    { path: 'new.md', line: 4, side: 'old', text: 'This was fine.' },
  );
  await one.finish(requestId);
  const quoted = (word) =>
    `\`\`\`\`text\n  2 | line 2\n  3 | \`\`\`\n> 4 | ${word} 4\n  5 | line 5\n  6 | line 6\n\`\`\`\``;
  expect(one.heard()).toHaveLength(2);
  expect(one.heard()[1]).toMatch(/^Nearly\./);
  expect(one.heard()[1]).toContain(`new.md:4\n${quoted('row')}\nWhy a row?`);
  expect(one.heard()[1]).toContain(`new.md:4, as it was before your change\n${quoted('line')}\nThis was fine.`);
});

test('overlaps tell a shared file from a conflict, with other tasks and with a base that has moved', async () => {
  const repo = repository({ 'a.txt': lines(), 'b.txt': lines() });
  const one = await landable(hub, 'one', repo, { 'a.txt': lines({ 1: 'one' }), 'b.txt': lines({ 10: 'one' }) });
  const apart = await landable(hub, 'apart', repo, { 'a.txt': lines({ 20: 'apart' }) });
  await landable(hub, 'clash', repo, { 'a.txt': lines({ 1: 'clash' }), 'b.txt': lines({ 1: 'clash' }) });
  await landable(hub, 'unrelated', repo, { 'c.txt': 'c\n' });
  await landable(hub, 'elsewhere', repository({ 'a.txt': lines() }), { 'a.txt': 'x\n' });
  expect(await one.overlaps()).toEqual([
    { sessionId: 'apart', paths: ['a.txt'], conflicts: [] },
    { sessionId: 'clash', paths: ['a.txt', 'b.txt'], conflicts: ['a.txt'] },
  ]);
  await apart.land();
  await hub.api.session.update.mutate({ id: 'clash', archived: true });
  expect(await one.overlaps()).toEqual([{ sessionId: null, paths: ['a.txt'], conflicts: [] }]);
  repo.commit({ 'b.txt': lines({ 10: 'owner' }) });
  const later = await landable(hub, 'later', repo, { 'a.txt': lines({ 1: 'later', 20: 'apart' }) });
  expect(await one.overlaps()).toEqual([
    { sessionId: null, paths: ['a.txt', 'b.txt'], conflicts: ['b.txt'] },
    { sessionId: 'later', paths: ['a.txt'], conflicts: ['a.txt'] },
  ]);
  expect(await later.overlaps()).toEqual([{ sessionId: 'one', paths: ['a.txt'], conflicts: ['a.txt'] }]);
});

test('a subscriber is warned of a conflict while the other agent still works, and that takes no checkpoint', async () => {
  const repo = repository({ 'a.txt': lines() });
  const one = await landable(hub, 'watched', repo, { 'a.txt': lines({ 1: 'one' }) });
  const two = await landable(hub, 'working', repo);
  const seen = [];
  const watching = hub.connect().changes.onOverlaps.subscribe({ id: one.id }, { onData: (each) => seen.push(each) });
  await until(() => seen.length > 0);
  const request = await two.begin('sed -i 1s/.*/two/ a.txt; until [ -e go ]; do sleep 0.05; done');
  await until(() => seen.length > 1);
  expect(seen).toEqual([[], [{ sessionId: 'working', paths: ['a.txt'], conflicts: ['a.txt'] }]]);
  expect((await two.checkpoints()).at(-1).reason).toBe('before-run');
  two.files.write({ go: '', 'a.txt': lines() });
  await two.finish(request);
  await until(() => seen.at(-1).length === 0);
  watching.unsubscribe();
});

test('an undo across an update takes the base back too, so a landing never reverts what the base gained', async () => {
  const repo = repository();
  const one = await landable(hub, 'undone', repo);
  const { to: before } = await one.run('echo mine >mine.txt');
  const first = repo.git('rev-parse', 'main');
  const tip = repo.commit({ 'a.txt': 'two\n', 'theirs.txt': 't\n' });
  await one.update();
  const state = async () => [
    await one.changed(),
    one.files.git('rev-parse', 'HEAD'),
    one.files.git('status', '--short'),
  ];
  const { undo } = await one.restore(before);
  expect(await state()).toEqual([['added mine.txt'], first, '?? mine.txt']);
  await one.restore(undo);
  expect(await state()).toEqual([['added mine.txt'], tip, '?? mine.txt']);
  await one.restore(before);
  expect((await one.land()).status).toBe('landed');
  expect(repo.git('diff', '--name-only', tip, 'main')).toBe('mine.txt');
});

test("an ACP agent's conflict goes to it as a prompt, and its resolution lands", async () => {
  needs('bubblewrap');
  const repo = repository();
  const agent = scriptedAgent();
  const spec = { checkout: true, acp: { command: agent.command }, baseUrl: undefined, model: undefined };
  const one = await landable(hub, 'acp', repo, { 'a.txt': 'mine\n' }, spec);
  repo.commit({ 'a.txt': 'theirs\n' });
  await one.finish((await one.update()).requestId);
  expect(agent.sent('session/prompt')[0].prompt[0].text).toMatch(/These files conflict.*a\.txt/s);
  one.files.write({ 'a.txt': 'both\n' });
  expect(await one.land({ check: 'grep both a.txt' })).toMatchObject({ status: 'landed', check: { output: 'both\n' } });
});
