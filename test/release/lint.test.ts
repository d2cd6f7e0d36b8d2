import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ROOT, run } from '../support/binary.ts';
import { needs } from '../support/needs.ts';

test('the workflows and the copyable job pass actionlint', async () => {
  needs('actionlint');
  const files = ['.github/workflows', 'release/ci'].flatMap((folder) =>
    readdirSync(ROOT + folder).map((name) => `${folder}/${name}`),
  );
  expect(files.length).toBeGreaterThanOrEqual(3);
  expect(await run(files, { binary: 'actionlint', cwd: ROOT })).toMatchObject({ code: 0, stdout: '' });
});

test('the shell scripts that users run pass shellcheck', async () => {
  needs('shellcheck');
  const result = await run(['release/install.sh', 'release/npm/simplex-hub'], { binary: 'shellcheck', cwd: ROOT });
  expect(result).toMatchObject({ code: 0, stdout: '' });
});
