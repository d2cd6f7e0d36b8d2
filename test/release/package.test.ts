import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { appRouter } from '../../router/app.ts';
import { launch, ROOT, run } from '../support/binary.ts';
import { useBrowser } from '../support/browser.ts';
import { startHub, until } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { call, startProvider } from '../worker/support/provider.ts';
import { landTask } from './journey.ts';

needs('git');

const INSTALL_MS = 600_000;
/** A user's PATH has npm and Node, and none of this checkout's tools. */
const PATH = process.env.PATH.split(':')
  .filter((directory) => !/node_modules|bun-node/.test(directory))
  .join(':');
const inherited = Object.keys(process.env).filter((name) =>
  /^(npm_(?!config_(registry|cache|userconfig))|NODE(_ENV)?$)/.test(name),
);
const env = { ...Object.fromEntries(inherited.map((name) => [name, undefined])), PATH };
const NODE = Bun.which('node', { PATH });

const openPage = useBrowser();
const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'simplex-package-')));
const source = join(scratch, 'source');
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

async function must(cwd, binary, ...args) {
  const { code, stdout, stderr } = await run(args, { binary, cwd, env });
  if (code !== 0) throw new Error(`${binary} ${args.join(' ')} failed:\n${stdout}${stderr}`);
  return stdout;
}

// A repository of the working tree as it stands, with nothing built or installed.
beforeAll(async () => {
  const files = await must(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const path of files.split('\0').filter((each) => each && fs.existsSync(join(ROOT, each)))) {
    fs.mkdirSync(dirname(join(source, path)), { recursive: true });
    fs.copyFileSync(join(ROOT, path), join(source, path));
  }
  await must(source, 'git', 'init', '--quiet');
  await must(source, 'git', 'add', '--all');
  await must(source, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'test');
});

const ORIGINS = {
  'the npm pack tarball': async () => {
    await must(source, 'npm', 'pack', '--pack-destination', scratch);
    return join(
      scratch,
      fs.readdirSync(scratch).find((name) => name.endsWith('.tgz')),
    );
  },
  'a git URL': async () => `git+file://${source}`,
};

describe.each(Object.keys(ORIGINS))('installed from %s', (origin) => {
  const project = fs.mkdtempSync(join(scratch, 'a project '));
  const binary = join(project, 'node_modules/.bin/simplex-hub');
  const installed = join(project, 'node_modules/simplex-hub');

  beforeAll(async () => {
    fs.writeFileSync(join(project, 'package.json'), '{"type":"module","private":true}');
    await must(project, 'npm', 'install', '--no-audit', '--no-fund', await ORIGINS[origin]());
    fs.cpSync(join(installed, 'docs/examples'), project, { recursive: true });
  }, INSTALL_MS);

  test("run --mock works, and ignores a repository's .env and bunfig.toml", async () => {
    const cwd = tempDir();
    fs.writeFileSync(join(cwd, '.env'), 'LEAKED=yes\n');
    fs.writeFileSync(join(cwd, 'bunfig.toml'), 'preload = ["./absent.js"]\n');
    fs.writeFileSync(join(cwd, 'hub.json'), JSON.stringify({ mock: { toolCommand: 'echo "leaked: ${LEAKED:-no}"' } }));
    const result = await run(['run', '--mock', '-c', 'hub.json', '--confirm', 'approve', 'go'], { binary, cwd, env });
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('leaked: no') });
  });

  test('it takes a task to a landed change', () => landTask({ binary, env }));

  test('the agent finds its ripgrep', async () => {
    const cwd = tempDir();
    fs.writeFileSync(join(cwd, 'notes'), 'a pelican\n');
    const { url } = await startProvider([
      call('search_text', { pattern: 'pel' }),
      (body) => body.messages.at(-1).content,
    ]);
    const result = await run(['run', '--base-url', url, '--model', 'm1', 'go'], { binary, cwd, env });
    expect(result.stdout).toContain('notes:1:a pelican');
  });

  test('the panel shows a session, and a signal reaches the hub', async () => {
    await using hub = await startHub({ binary, env, cwd: project });
    await hub.startSession('from-the-package');
    const page = await openPage(`${hub.url}?token=${hub.token}`);
    await page.getByText('from-the-package').first().waitFor();
    await page.close();
    expect(await hub.stop()).toMatchObject({ code: 0 });
  });

  test.each(['NodeNext', 'Preserve'])(
    'a project with module %s type-checks against every procedure',
    async (module) => {
      fs.copyFileSync(join(ROOT, 'test/release/consumer.ts'), join(project, 'consumer.ts'));
      const verbs = { query: 'query', mutation: 'mutate', subscription: 'subscribe' };
      const uses = Object.entries(appRouter._def.procedures).map(
        ([path, { _def }]) => `client.${path}.${verbs[_def.type]};`,
      );
      const header = "import type { HubClient } from 'simplex-hub/client';\ndeclare const client: HubClient;";
      fs.writeFileSync(join(project, 'procedures.ts'), [header, ...uses].join('\n'));
      const compilerOptions = { module, target: 'ESNext', strict: true, noEmit: true, skipLibCheck: false, types: [] };
      fs.writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*.ts'] }));
      expect(await must(project, process.execPath, '--bun', join(ROOT, 'node_modules/.bin/tsc'))).toBe('');
    },
  );

  test('the client and its types hold no server code', () => {
    const types = fs
      .readdirSync(join(installed, 'dist/types'), { recursive: true })
      .filter((path) => path.endsWith('.ts'));
    expect(types).toContain('router/client/index.d.ts');
    for (const path of [...types.map((each) => `dist/types/${each}`), 'dist/client.js']) {
      expect(fs.readFileSync(join(installed, path), 'utf8')).not.toMatch(/\bsrc\/|["']bun\b|elided|: any\b/);
    }
  });

  test.each([
    ['Node', NODE],
    ['Bun', process.execPath],
  ])('the examples find the local hub under %s, and watching resumes after a restart', async (_name, runtime) => {
    const HOME = tempDir();
    const dataDir = join(HOME, '.simplex/hub');
    fs.mkdirSync(dataDir, { recursive: true });
    await using hub = await startHub({ dataDir, settings: { mock: { toolCommand: 'echo it works' } } });
    const options = { binary: runtime, cwd: project, env: { ...env, HOME } };
    const answered = {
      code: 0,
      stdout: expect.stringContaining('it works'),
      stderr: expect.stringMatching(/^approved: /),
    };
    expect(await run(['ask.mjs', 'go'], options)).toMatchObject(answered);

    await using watcher = launch(['watch.mjs', 'example'], options);
    await until(() => watcher.stdout.includes('completed') || watcher.stderr);
    await hub.kill();
    await hub.start();
    expect(await run(['ask.mjs', 'again'], options)).toMatchObject(answered);
    const runs = (await hub.entries('example')).filter(({ event }) => event === 'run_finished');
    expect(runs).toHaveLength(2);
    const lines = runs.map(({ at, requestId }) => `${new Date(at).toISOString()} ${requestId} completed\n`);
    await expect.poll(() => watcher.stdout + watcher.stderr).toBe(lines.join(''));
  });
});
