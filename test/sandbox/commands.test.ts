import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SANDBOX_VARIABLE } from '../../protocol/confinement.ts';
import { DATA_DIR_VARIABLE } from '../../protocol/extensions.ts';
import { fieldsOf, writeFiles } from '../worker/support/bench.ts';
import { call, command } from '../worker/support/provider.ts';
import { commitAll, git, reclaim, startConfined, startSite, USERS } from './support/confined.ts';

const SECRET = 'made-up-secret-4f2a';

function runningWith(word) {
  const commandLine = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && commandLine(pid).includes(word));
}

describe.each(USERS)('as %s', (user) => {
  test('a confined command edits, commits and keeps temporary files, and leaves nothing in git status', async () => {
    const bench = await startConfined({ user, files: { 'a.txt': 'a' }, prepare: (b) => commitAll(b.workspace) });
    expect(bench.status.sandbox).toEqual({ available: true });
    const [made] = await bench.use(
      command('echo b > b.txt && git add -A && git commit -qm second && echo kept > /tmp/x && mktemp'),
    );
    expect(made.extras).toEqual({ access: 'confined' });
    const { stdout, ...fields } = fieldsOf(made);
    expect(fields).toMatchObject({ exit_code: '0', stderr: '', access: 'confined', released: 'true' });
    const later = await bench.sh(`cat /tmp/x | tee ${stdout.trim()}; touch $XDG_CACHE_HOME/x; echo e > /dev/stderr`);
    expect(later).toMatchObject({ stdout: 'kept\n', stderr: 'e\n' });
    expect(await bench.useOne(call('read_text', { path: stdout.trim() }))).toMatchObject({ text: 'kept\n' });

    reclaim(bench.workspace);
    expect(git(bench.workspace, 'log', '-1', '--format=%an %s')).toBe('Test second\n');
    expect(git(bench.workspace, 'status', '--porcelain', '--ignored')).toBe('');
    expect(readdirSync(bench.workspace).sort()).toEqual(['.git', 'a.txt', 'b.txt']);
  });

  test('it reads no secret and writes nothing outside, and is told how to ask again', async () => {
    const bench = await startConfined({
      user,
      files: { '.env': SECRET, 'etc/hub.jsonc': SECRET, 'old/hub.db': '', 'old/panel.token': SECRET },
      prepare({ root, home, workspace }) {
        writeFiles(home, { '.ssh/id': SECRET, '.npmrc': `_authToken=${SECRET}`, '.simplex/hub/panel.token': SECRET });
        writeFiles(root, { 'data/keys.json': SECRET, 'open.txt': 'open' });
        return {
          [DATA_DIR_VARIABLE]: join(root, 'data'),
          [SANDBOX_VARIABLE]: JSON.stringify({ private: [join(workspace, 'etc/hub.jsonc')] }),
          DEPLOY_TOKEN: SECRET,
          DATABASE_URL: `postgres://u:${SECRET}@db/x`,
          PLAIN: 'plain',
        };
      },
    });
    bench.hub.signal('policy', { watched_tools: [], unreadable: ['.env'], unwritable: [] });
    await bench.sh('mv etc moved; mv .env env; ln .env linked; umount .env');
    const read = await bench.sh(
      `grep -rs made-up ${bench.root} --exclude=simplex-hub; env; cat /proc/*/environ ../*.*`,
    );
    expect(read.stdout).toContain('PLAIN=plain');
    expect(read.stdout).toContain('open');
    expect(read.stdout).not.toContain(SECRET);
    expect(read.stdout).not.toContain('driver_model');

    const written = await bench.sh('ln -s .. up; echo x > up/new; echo x > ../open.txt');
    expect(written.hint).toMatch(/open.txt is refused: it is outside the workspace.*full_access/);
    expect(existsSync(join(bench.root, 'new'))).toBe(false);
    expect(readFileSync(join(bench.root, 'open.txt'), 'utf8')).toBe('open');
    const rights = await bench.sh(
      'grep ^CapEff /proc/self/status; ls /proc/self/fd; test -w /proc/sys/kernel/core_pattern || unshare -U true',
    );
    expect(rights).toMatchObject({ stdout: 'CapEff:\t0000000000000000\n0\n1\n2\n3\n', exit_code: '1' });
  });

  test('it reaches no socket and no process of the host', async () => {
    const bench = await startConfined({ user });
    const name = `simplex-test-${crypto.randomUUID()}`;
    const path = join(bench.workspace, 'host.sock');
    const sites = await Promise.all([startSite(), startSite(undefined, [path]), startSite(undefined, [`\0${name}`])]);
    const { stdout } = await bench.sh(`
      curl -s http://127.0.0.1:${sites[0].port}/ || echo no
      curl -s --unix-socket ${path} http://localhost/ || echo no
      curl -s --abstract-unix-socket ${name} http://localhost/ || echo no
      python3 -c 'import socket as s; s.socketpair(s.AF_UNIX, s.SOCK_DGRAM)' || echo no
      python3 -c 'import socket as s; s.socketpair()' && echo pair
      kill -0 ${bench.worker.child.pid} || echo no`);
    expect(stdout).toBe('no\nno\nno\nno\npair\nno\n');
    expect(sites.map(({ connections }) => connections)).toEqual([0, 0, 0]);
  });

  test('a server started in one call is fetched in the next, keeps the worker awake, and ends on a signal', async () => {
    const bench = await startConfined({ user, files: { 'page.txt': 'served' } });
    const server = await bench.sh('python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &');
    expect(server).toMatchObject({ exit_code: '0', released: 'false' });
    const fetched = await bench.sh('curl -s --retry 30 --retry-delay 1 --retry-connrefused localhost:8123/page.txt');
    expect(fetched.stdout).toBe('served');
    expect(bench.questions()).toEqual([]);
    expect((await bench.hub.status()).keep_awake).toMatch(/background process/);
    const sent = await bench.useOne(call('send_process', { session_id: server.session_id, signal: 'term' }));
    expect(sent.signalled).toBe('true');
    await expect.poll(async () => (await bench.hub.status()).keep_awake).toBe(null);
  });

  test('kill -9 of the worker leaves no process, no temporary folder and nothing planted', async () => {
    const bench = await startConfined({ user });
    const seconds = `9${Date.now()}`;
    const plant = 'until [ -e go ]; do sleep 0.01; done; echo x > .envrc; touch planted';
    const { stdout } = await bench.sh(`echo $TMPDIR; env -i setsid sh -c '${plant}; sleep ${seconds}' >&- 2>&- &`);
    bench.worker.child.kill('SIGSTOP');
    writeFileSync(join(bench.workspace, 'go'), '');
    await expect.poll(() => existsSync(join(bench.workspace, 'planted'))).toBe(true);
    await bench.worker[Symbol.asyncDispose]();
    await expect.poll(() => [runningWith(seconds), runningWith(stdout.trim())]).toEqual([[], []]);
    expect(existsSync(stdout.trim())).toBe(false);
    expect(readdirSync(bench.workspace).sort()).toEqual(['go', 'planted']);
  });
});

test('a signal lets a confined process finish in its own way', async () => {
  const bench = await startConfined();
  const script = 'trap "echo bye; exit 7" TERM; touch ready; while :; do sleep 0.05; done';
  const start = { executable: 'sh', arguments: ['-c', script], expected_runtime_milliseconds: 0 };
  const { session_id } = await bench.useOne(call('spawn_process', start));
  await expect.poll(() => existsSync(join(bench.workspace, 'ready'))).toBe(true);
  await bench.useOne(call('send_process', { session_id, signal: 'term' }));
  const [polled] = await bench.use(call('poll_process', { session_ids: [session_id] }));
  expect(polled.output.raw).toMatch(/exit_code\]\]: 7.*bye/s);
});

test.each(['cancel', 'shutdown'])('a %s ends the whole tree of a confined command', async (how) => {
  const bench = await startConfined();
  const seconds = `8${Date.now()}`;
  bench.provider.script.push(command(`trap '' TERM; env -i setsid sleep ${seconds} & touch ready; wait`));
  const request = bench.hub.send('go');
  await expect.poll(() => existsSync(join(bench.workspace, 'ready'))).toBe(true);
  if (how === 'cancel') bench.hub.cancel();
  else bench.hub.signal('shutdown');
  await (how === 'cancel' ? bench.hub.settled(request) : bench.worker.exited);
  expect(runningWith(seconds)).toEqual([]);
});

test("the model's variables reach its command, and not the programs that confine it", async () => {
  const bench = await startConfined();
  const log = join(bench.root, 'loader');
  const result = await bench.sh('echo $MY_TOKEN', {
    environment: ['MY_TOKEN=mine', 'LD_DEBUG=files', `LD_DEBUG_OUTPUT=${log}`],
  });
  expect(result.stdout).toContain('mine\n');
  expect(readdirSync(bench.root).filter((name) => name.startsWith('loader'))).toEqual([]);
});

test("settings widen reading, writing and variables, but never to a hub's secrets", async () => {
  const bench = await startConfined({
    prepare({ root, home }) {
      writeFiles(home, { '.aws/config': 'region\n', '.aws/credentials': SECRET, '.simplex/hub/panel.token': SECRET });
      mkdirSync(join(root, 'out'));
      const settings = { read: ['~/.aws/config', '~/.simplex'], write: [join(root, 'out')], env: ['NPM_TOKEN'] };
      return { [SANDBOX_VARIABLE]: JSON.stringify(settings), NPM_TOKEN: 'npm' };
    },
  });
  await bench.sh('{ cat ~/.aws/* ~/.simplex/hub/*; echo $NPM_TOKEN; } > ../out/seen');
  expect(readFileSync(join(bench.root, 'out/seen'), 'utf8')).toBe('region\nnpm\n');
});

test("the session's default workspace is an ordinary one, and the rest of the data directory is private", async () => {
  const own = 'data/sessions/s/workspace';
  const bench = await startConfined({
    prepare(each) {
      writeFiles(each.root, { 'data/hub.db': '', 'data/panel.token': SECRET, [`${own}/a.txt`]: 'a' });
      writeFiles(each.root, { 'data/sessions/t/workspace/b.txt': SECRET });
      each.configure({ worker: { environment: { workspace: own } } });
      return { [DATA_DIR_VARIABLE]: join(each.root, 'data') };
    },
  });
  const folder = join(bench.root, own);
  expect(await bench.useOne(call('read_text', { path: join(folder, 'a.txt') }))).toMatchObject({ text: 'a' });
  expect(bench.hub.confirmations).toEqual([]);
  const { stdout } = await bench.sh('echo b > b.txt; touch ../x; find ../../.. -type f | sort', {
    working_directory: folder,
  });
  expect(stdout).toBe('../../../sessions/s/workspace/a.txt\n../../../sessions/s/workspace/b.txt\n');
});

test('a running process is ended when a rule hides something that it can see', async () => {
  const bench = await startConfined({ files: { '.env': SECRET } });
  const start = { executable: 'sleep', arguments: ['600'], expected_runtime_milliseconds: 0 };
  const { session_id } = await bench.useOne(call('spawn_process', start));
  bench.hub.signal('policy', { watched_tools: [], unreadable: ['.env'], unwritable: [] });
  await bench.hub.event('process_ended');
  expect((await bench.useOne(call('read_process', { session_id }))).sandbox).toMatch(/ended this process.*\.env/);
});
