import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, run } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';

/** One file of every part of the hub, so that a new folder is covered without being named here. */
const SERVICES = readdirSync(join(ROOT, 'src'))
  .filter((name) => name !== 'cli' && name !== 'worker')
  .map((name) => (name.endsWith('.ts') ? `src/${name}` : `src/${name}/x.ts`));
const [PROTOCOL, SERVICE, WORKER, CLI] = ['protocol', 'src/store', 'src/worker', 'src/cli'].map((at) => `${at}/x.ts`);
const [ROUTER, CORE, PANEL] = ['router/mount.ts', 'router/client/core.ts', 'panel/app/x.ts'];

const IO = ['node:fs', 'node:fs/promises', 'fs', 'bun', 'bun:sqlite', 'ws'];
const FOLDERS = {
  protocol: { may: ['zod'], mayNot: [SERVICE, WORKER, CLI, ROUTER, CORE, PANEL, ...IO] },
  'protocol/transcript': { may: [PROTOCOL], mayNot: [SERVICE, ROUTER, PANEL, ...IO] },
  src: { may: [PROTOCOL, SERVICE], mayNot: [WORKER, CLI, ROUTER, CORE, PANEL] },
  'src/link': { may: [PROTOCOL, ...SERVICES], mayNot: [WORKER, CLI, ROUTER, CORE, PANEL] },
  'src/worker': { may: [PROTOCOL, 'src/worker/tools/x.ts'], mayNot: [...SERVICES, CLI, ROUTER, CORE, PANEL] },
  'src/worker/tools': { may: [PROTOCOL, WORKER], mayNot: [...SERVICES, CLI, ROUTER, CORE, PANEL] },
  'src/cli': { may: [PROTOCOL, SERVICE, WORKER, ROUTER, CORE], mayNot: [PANEL] },
  router: { may: [PROTOCOL, SERVICE], mayNot: [WORKER, CLI, PANEL] },
  'router/client': { may: [PROTOCOL, CORE, 'router/app.ts'], mayNot: [SERVICE, WORKER, CLI, ROUTER, PANEL] },
  'panel/ui': { may: [PROTOCOL, CORE], mayNot: [SERVICE, WORKER, CLI, ROUTER, 'router/client/index.ts'] },
};

test('the linter refuses every import against the direction, static or dynamic, and no other', async () => {
  const project = tempDir();
  copyFileSync(join(ROOT, 'biome.json'), join(project, 'biome.json'));
  const cases = Object.entries(FOLDERS).flatMap(([folder, { may, mayNot }]) =>
    [...may, ...mayNot].flatMap((target) => {
      const name = target.endsWith('.ts') ? relative(folder, target).replace(/^(?!\.)/, './') : target;
      const forms = [`export { x } from '${name}';`, `await import('${name}');`];
      return forms.map((line) => ({ folder, line, isForbidden: mayNot.includes(target) }));
    }),
  );
  for (const [index, { folder, line }] of cases.entries()) {
    const path = join(project, folder, `case-${index}.ts`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, line);
  }

  const biome = ['--bun', join(ROOT, 'node_modules/.bin/biome'), 'lint', '--vcs-enabled=false'];
  const { stdout } = await run([...biome, '--reporter=github', '--max-diagnostics=none'], {
    binary: process.execPath,
    cwd: project,
  });
  const refused = [...stdout.matchAll(/^::error .*noRestrictedImports.*case-(\d+)\.ts/gm)].map(([, at]) => Number(at));
  expect(cases.filter(({ isForbidden }, index) => isForbidden !== refused.includes(index))).toEqual([]);
});
