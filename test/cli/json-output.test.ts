import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';

const HIDDEN = '\u009b\u007f\u202e';
const settings = { mock: { toolCommand: `echo ${HIDDEN}` } };

function expectEscaped({ stdout }) {
  expect([...HIDDEN].filter((char) => stdout.includes(char))).toEqual([]);
  const values = stdout.trimEnd().split('\n');
  expect(JSON.stringify(values.map((line) => JSON.parse(line)))).toContain(HIDDEN);
}

test('every command that prints JSON escapes the characters that a terminal would obey', async () => {
  await using hub = await startHub({ settings });
  const command = (...args) => run([...args, '--data-dir', hub.dataDir]);
  await hub.startSession('s', { platform: HIDDEN });
  const { requestId } = await hub.api.session.send.mutate({ id: 's', text: 'Run it.' });
  const { id } = await hub.approval('s');
  expectEscaped(await command('approvals', '--json'));
  await hub.api.approval.decide.mutate({ id, decision: 'approved' });
  await hub.outcome('s', requestId);
  expectEscaped(await command('events', 's', '--json'));
  expectEscaped(await command('sessions', '--json'));
  expectEscaped(await command('export', 's', '--format', 'jsonl'));
  expectEscaped(await command('export', '--audit'));
  const flags = ['--mock', '--json', '--confirm', 'approve', '-c', `${hub.dataDir}/hub.config.jsonc`];
  expectEscaped(await run(['run', ...flags, 'Run it.'], { cwd: tempDir() }));
});
