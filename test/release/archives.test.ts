import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { entries } from 'tar';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { VERSION } from '../../protocol/version.ts';
import { repository } from '../checkouts/support.ts';
import { inSession } from '../launch/support.ts';
import { ROOT, run } from '../support/binary.ts';
import { isRunning, startHub } from '../support/hub.ts';
import { has, needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { landTask } from './journey.ts';
import { signatureFaults } from './mach-o.ts';

/** Each target's first bytes, and where its header names the processor. */
const TARGETS = {
  'linux-x64': { magic: '7f454c46', at: 18, cpu: '3e00' },
  'linux-arm64': { magic: '7f454c46', at: 18, cpu: 'b700' },
  'darwin-x64': { magic: 'cffaedfe', at: 4, cpu: '07000001' },
  'darwin-arm64': { magic: 'cffaedfe', at: 4, cpu: '0c000001' },
};
const BUILT = Object.keys(TARGETS).filter((target) => target !== 'darwin-x64' || has('codesign'));
const nameOf = (target) => `simplex-hub-v${VERSION}-${target}`;
const HOST = `${process.platform}-${process.arch}`;

const out = fs.mkdtempSync(join(tmpdir(), 'simplex-release-'));
const server = Bun.serve({
  hostname: '127.0.0.1',
  port: 0,
  fetch: (request) => new Response(Bun.file(join(out, new URL(request.url).pathname))),
});
const shell = (script, options) => run(['-eo', 'pipefail', '-c', script], { binary: 'bash', ...options });
const install = (args, options = {}) => run([join(out, 'install.sh'), ...args], { binary: 'sh', ...options });

beforeAll(async () => {
  const built = await run(['--out', out, '--url', server.url.href, '--target', ...BUILT], {
    binary: join(ROOT, 'scripts/release'),
  });
  expect(built).toMatchObject({ code: 0 });
}, 600_000);
afterAll(async () => {
  await server.stop(true);
  fs.rmSync(out, { recursive: true });
});

test('SHA256SUMS vouches for one archive per target', async () => {
  const { code, stdout } = await shell('sha256sum --check --strict SHA256SUMS', { cwd: out, env: { LC_ALL: 'C' } });
  const lines = BUILT.map((target) => `${nameOf(target)}.tar.gz: OK\n`);
  expect({ code, stdout }).toEqual({ code: 0, stdout: lines.join('') });
});

test.each(Object.entries(TARGETS))(
  'the %s archive holds a program for that platform, and its papers',
  async (target, header) => {
    if (target === 'darwin-x64') needs('codesign');
    const found = new Map();
    for await (const entry of entries(Bun.file(join(out, `${nameOf(target)}.tar.gz`)).stream())) {
      found.set(entry.path.replace(`${nameOf(target)}/`, ''), {
        mode: entry.mode,
        bytes: Buffer.from(await entry.arrayBuffer()),
      });
    }
    const { mode, bytes } = found.get('simplex-hub');
    expect(mode & 0o111).toBe(0o111);
    expect(bytes.toString('hex', 0, 4)).toBe(header.magic);
    expect(bytes.toString('hex', header.at, header.at + header.cpu.length / 2)).toBe(header.cpu);
    expect([...found.keys()]).toEqual(
      expect.arrayContaining([
        'LICENSE',
        'simplex-hub.service',
        'docs/reference/cli.md',
        'hub.config.example.jsonc',
        'kubernetes/role.yaml',
      ]),
    );
    const notices = found.get('THIRD-PARTY-NOTICES.txt').bytes.toString();
    expect(notices).toMatch(/^Bun .*^ripgrep .*^PCRE2.*^solid-js .*^zod /ms);
    if (target.startsWith('darwin')) {
      expect(signatureFaults(bytes)).toEqual([]);
      bytes[bytes.length >> 1] ^= 1;
      expect(signatureFaults(bytes)).toEqual([expect.stringMatching(/^1 of \d+ pages differ/)]);
    }
  },
);

test("the notices name every crate that left its path in this machine's ripgrep", () => {
  const paths = fs.readFileSync(rgPath, 'latin1').matchAll(/\/([a-z][\w-]{0,40})-\d+\.\d+\.\d+\/src\//g);
  const crates = new Set([...paths].map(([, name]) => name));
  expect(crates).toContain('aho-corasick');
  const sections = fs.readFileSync(join(ROOT, 'release/ripgrep-notice.txt'), 'utf8').split(/^-{79}\n\n/m);
  const named = sections.flatMap((section) => section.split('\n\n')[0].split(/,\s/));
  expect([...crates].filter((name) => !named.includes(name))).toEqual([]);
});

test('the installed program takes a task to a landed change', async () => {
  const directory = tempDir();
  expect(await install(['--from', out, '--dir', directory])).toMatchObject({ code: 0 });
  await landTask({ binary: join(directory, 'simplex-hub') });
});

describe('install.sh', () => {
  beforeEach(() => needs('curl'));

  test('installs from the address that it was built for, and again over a running hub', async () => {
    const HOME = tempDir();
    const binary = join(HOME, '.local/bin/simplex-hub');
    const result = await shell(`curl -fsS ${server.url}install.sh | sh`, { env: { HOME } });
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining(`Add ${HOME}/.local/bin to PATH`) });
    await using hub = await startHub({ binary });
    expect(await install(['--from', out], { env: { HOME } })).toMatchObject({ code: 0 });
    expect(fs.readdirSync(join(HOME, '.local/bin'))).toEqual(['simplex-hub']);
    expect(await hub.startSession('after-the-upgrade')).toMatchObject({ connected: true });
  });

  test('keeps the old program when the release is corrupt, incomplete or for another machine', async () => {
    const [from, directory, fakes] = [tempDir(), join(tempDir(), 'my bin'), tempDir()];
    fs.mkdirSync(directory);
    fs.writeFileSync(join(directory, 'simplex-hub'), 'old');
    const refuses = async (message, env = {}) => {
      const result = await install(['--from', from, `--dir=${directory}`], { env });
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
      expect(fs.readdirSync(directory)).toEqual(['simplex-hub']);
      expect(fs.readFileSync(join(directory, 'simplex-hub'), 'utf8')).toBe('old');
    };
    const pretending = (system, processor) => {
      const script = `#!/bin/sh\nif [ "$1" = -s ]; then echo ${system}; else echo ${processor}; fi\n`;
      fs.writeFileSync(join(fakes, 'uname'), script, { mode: 0o755 });
      return { PATH: `${fakes}:${process.env.PATH}` };
    };
    const sums = fs.readFileSync(join(out, 'SHA256SUMS'), 'utf8');

    await refuses('cannot get SHA256SUMS');
    fs.writeFileSync(join(from, 'SHA256SUMS'), '');
    await refuses('lists no archive');
    fs.writeFileSync(join(from, 'SHA256SUMS'), sums + sums);
    await refuses('several archives');
    fs.writeFileSync(join(from, 'SHA256SUMS'), sums.replaceAll('\n', '\r\n'));
    await refuses(`cannot get ${nameOf('darwin-arm64')}.tar.gz`, pretending('Darwin', 'arm64'));
    await refuses('not for FreeBSD', pretending('FreeBSD', 'amd64'));
    fs.writeFileSync(join(from, `${nameOf(HOST)}.tar.gz`), 'cut short');
    await refuses('does not match SHA256SUMS');
  });
});

test("the copyable CI job's steps install the release and complete a run", async () => {
  needs('curl');
  const { steps } = parse(fs.readFileSync(join(ROOT, 'release/ci/mock-agent.yml'), 'utf8')).jobs.agent;
  const cwd = tempDir();
  const GITHUB_PATH = join(cwd, 'path');
  fs.writeFileSync(GITHUB_PATH, '');
  for (const step of steps.filter((each) => each.run)) {
    const PATH = [fs.readFileSync(GITHUB_PATH, 'utf8').trim(), process.env.PATH].filter(Boolean).join(':');
    const env = { PATH, GITHUB_PATH, HOME: cwd, RUNNER_TEMP: cwd, RELEASE: server.url.origin };
    expect(await shell(step.run, { cwd, env })).toMatchObject({ code: 0 });
  }
  expect(fs.readFileSync(join(cwd, 'agent.jsonl'), 'utf8')).toMatch(/"run_finished".*"status":"completed"/);
});

test.each([
  ['pushes the work as a branch', 'echo "key: $MODEL_API_KEY." > made.txt', ['agent/1-1', 'main']],
  ['pushes nothing if nothing changed', 'true', ['main']],
])('the CI job for Auto mode %s', async (_name, toolCommand, branches) => {
  needs('curl', 'git', 'bubblewrap');
  const { steps } = parse(fs.readFileSync(join(ROOT, 'release/ci/auto-task.yml'), 'utf8')).jobs.agent;
  const [origin, cwd, temp] = [repository({ 'a.txt': 'one\n' }), tempDir(), tempDir()];
  origin.git('clone', '-q', '.', cwd);
  await using model = await startHub({ settings: { mock: { toolCommand } } });
  await model.api.session.create.mutate({ id: 's' });
  await model.api.session.start.mutate({ id: 's' });
  const { endpoint } = parse(fs.readFileSync(inSession(model, 's', 'config/config.yaml'), 'utf8')).providers.mock;
  const given = {
    RELEASE: server.url.origin,
    TASK: '- make a "file"',
    MODEL_BASE_URL: endpoint.base_url,
    MODEL_NAME: 'mock-auto',
    MODEL_API_KEY: 'made-up-key',
  };
  const PATH = `${temp}/bin:${process.env.PATH}`;
  const runner = { PATH, BRANCH: 'agent/1-1', GITHUB_PATH: join(temp, 'path'), HOME: tempDir(), RUNNER_TEMP: temp };
  for (const step of steps.filter((each) => each.run && each.name !== 'Install the sandbox')) {
    const own = Object.fromEntries(Object.keys(step.env).map((name) => [name, given[name]]));
    const { code, stderr } = await shell(step.run, { cwd, env: { ...runner, ...own } });
    expect(code, stderr).toBe(0);
  }
  expect(origin.git('for-each-ref', '--format=%(refname:short)').split('\n')).toEqual(branches);
  if (branches.length > 1) expect(origin.git('show', 'agent/1-1:made.txt')).toBe('key: .');
});

test('the systemd unit is valid, and stopping the hub as it does leaves workers for the next one', async () => {
  needs('systemd');
  const HOME = tempDir();
  await install([], { env: { HOME } });
  const unit = join(ROOT, 'release/simplex-hub.service');
  const env = { HOME, XDG_RUNTIME_DIR: HOME };
  const verdict = await run(['--user', '--man=no', 'verify', unit], { binary: 'systemd-analyze', env });
  expect({ code: verdict.code, complaints: verdict.stderr.match(/.*simplex-hub.*/g) }).toEqual({
    code: 0,
    complaints: null,
  });

  // KillMode=process means SIGTERM to the main process and to nothing else.
  const text = fs.readFileSync(unit, 'utf8');
  expect(text).toMatch(/^KillMode=process$/m);
  const [binary, , ...args] = /^ExecStart=(.*)$/m.exec(text)[1].replace('%h', HOME).split(' ');
  await using hub = await startHub({ binary, args });
  const { pid } = (await hub.startSession('kept', { model: 'mock-text' })).process;
  expect(await hub.stop('SIGTERM')).toMatchObject({ code: 0 });
  expect(isRunning(pid)).toBe(true);
  await hub.start();
  const { requestId } = await hub.api.session.send.mutate({ id: 'kept', text: 'still there?' });
  expect(await hub.outcome('kept', requestId)).toMatchObject({ status: 'completed' });
  expect((await hub.session('kept')).process.pid).toBe(pid);
});
