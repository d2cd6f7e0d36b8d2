import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';

test('mock-edit adds files, changes them when run again, and settles a conflict by keeping both sides', async () => {
  const workspace = tempDir();
  const list = join(workspace, 'mock-demo/wishes.ts');
  const flags = ['--mock', '--model', 'mock-edit', '--confirm', 'approve', '--workspace', workspace];
  const ask = async (text) => expect((await run(['run', ...flags, text])).stdout).toContain('I edited');
  const wishes = () => readFileSync(list, 'utf8').match(/= \[\n(.*)\n\];/s)[1];

  await ask('Sow "kale"');
  await ask('Één ../pea');
  expect(wishes()).toBe('  "Sow \\"kale\\"",\n  "Één ../pea",');
  expect(readdirSync(join(workspace, 'mock-demo/notes')).sort()).toEqual(['sow-kale.md', 'één-pea.md']);

  writeFileSync(list, 'const wishes = [\n<<<<<<< ours\n  "a",\n=======\n  "b",\n>>>>>>> main\n];\n');
  await ask('Between the conflict markers, keep both.');
  expect(wishes()).toBe('  "a",\n  "b",');
});
