import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importsOf, layerFaults } from '../../scripts/layers.ts';
import { ROOT, run } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';

const faultsOf = (files) => layerFaults(Object.entries(files).flatMap(([path, text]) => importsOf(path, text)));

test.each([
  ['protocol/x.ts', '../src/system/files.ts'],
  ['src/system/x.ts', '../hub/store/writer.ts'],
  ['src/worker/tools/x.ts', '../../hub/store/writer.ts'],
  ['src/hub/link/x.ts', '../../worker/main.ts'],
  ['src/hub/link/x.ts', '../../../router/app.ts'],
  ['src/hub/link/x.ts', '../../cli/main.ts'],
  ['src/hub/sessions/x.ts', '../link/links.ts'],
  ['src/hub/unplaced/x.ts', '../store/writer.ts'],
  ['src/unplaced/x.ts', '../system/files.ts'],
  ['src/cli/x.ts', '../../panel/main.tsx'],
  ['router/x.ts', '../src/worker/main.ts'],
  ['router/client/x.ts', '../../src/hub/store/writer.ts'],
  ['router/client/x.ts', '../serve/mount.ts'],
  ['panel/ui/x.ts', '../../src/system/files.ts'],
  ['panel/ui/x.ts', '../../router/client/index.ts'],
])('%s may not import %s, statically, dynamically or for its types', (path, name) => {
  for (const line of [
    `export { x } from '${name}';`,
    `await import('${name}');`,
    `import type { X } from '${name}';`,
  ]) {
    expect(faultsOf({ [path]: line })).toEqual([expect.stringContaining(path)]);
  }
});

test('imports that go down the layers are no fault', () => {
  const files = {
    'src/hub/link/x.ts': "import '../sessions/log.ts'; import '../../system/files.ts'; import './y.ts';",
    'src/cli/x.ts': "import '../../router/caller.ts'; import '../hub/wiring/hub.ts'; import '../worker/main.ts';",
    'router/x.ts': "import '../src/hub/wiring/services.ts';",
    'panel/app/x.ts': "import '../ui/Button.tsx'; import '../../router/client/core.ts';",
  };
  expect(faultsOf(files)).toEqual([]);
});

test('a cycle between folders is named with the imports that make it, even if no file is in a cycle', () => {
  const siblings = {
    'panel/a/one.ts': "import '../b/deep/one.ts';",
    'panel/b/two.ts': "import type { X } from '../a/two.ts';",
  };
  expect(faultsOf(siblings)).toEqual([
    'a cycle leads back to panel/a:\n  panel/a/one.ts imports panel/b/deep/one.ts\n  panel/b/two.ts imports panel/a/two.ts',
  ]);
  const nested = { 'src/worker/one.ts': "import './a/one.ts';", 'src/worker/a/two.ts': "import '../two.ts';" };
  expect(faultsOf(nested)).toEqual([expect.stringContaining('a cycle leads back to src/worker/*')]);
});

test('the linter keeps I/O out of protocol/', async () => {
  const project = tempDir();
  const names = ['zod', 'node:fs', 'node:fs/promises', 'fs', 'bun', 'bun:sqlite', 'ws'];
  copyFileSync(join(ROOT, 'biome.json'), join(project, 'biome.json'));
  mkdirSync(join(project, 'protocol'));
  for (const [index, name] of names.entries()) {
    writeFileSync(join(project, `protocol/case-${index}.ts`), `export { x } from '${name}';`);
  }
  const biome = ['--bun', join(ROOT, 'node_modules/.bin/biome'), 'lint', '--vcs-enabled=false', '--reporter=github'];
  const { stdout } = await run(biome, { binary: process.execPath, cwd: project });
  const refused = [...stdout.matchAll(/^::error .*noRestrictedImports.*case-(\d+)\.ts/gm)].map(([, at]) => names[at]);
  expect(refused.sort()).toEqual(names.slice(1).sort());
});
