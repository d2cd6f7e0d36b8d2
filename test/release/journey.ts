import { expect } from 'vitest';
import { repository } from '../checkouts/support.ts';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';

/** With an installed program's commands alone, has a task work in a checkout, looks at its change and lands it. */
export async function landTask({ binary, env = {} }) {
  const repo = repository({ 'a.txt': 'one\n' });
  const options = { binary, env, cwd: repo.path };
  await using hub = await startHub({ ...options, settings: { mock: { toolCommand: 'echo two >> a.txt' } } });
  const cli = async (...args) => {
    const { code, stdout, stderr } = await run([...args, '--data-dir', hub.dataDir], options);
    expect(code, stderr).toBe(0);
    return stdout;
  };

  await cli('send', 'task', '--create', '--checkout', '--confirm', 'approve', '--no-stdin', 'Add a line');
  expect(await cli('changes', 'task', '--diff')).toContain('\n one\n+two\n');
  expect(repo.read('a.txt')).toBe('one\n');

  await cli('land', 'task', '--check', 'grep -q two a.txt');
  expect([repo.read('a.txt'), repo.git('show', 'main:a.txt')]).toEqual(['one\ntwo\n', 'one\ntwo']);
  expect(repo.git('status', '--porcelain')).toBe('');
}
