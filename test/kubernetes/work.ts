import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { folder, repository } from '../checkouts/support.ts';
import { until } from '../support/hub.ts';
import { tempDir } from '../support/temp.ts';
import { SHELL, view } from '../terminal/support.ts';
import { startProvider } from '../worker/support/provider.ts';
import { WORKER_IMAGE } from './support/images.ts';
import { explainFailures, podTask } from './support/tasks.ts';

const namespace = 'work';
const KEY = 'sk-made-up-for-the-pod-0123456789';
const ACP_AGENT = readFileSync(new URL('support/agent.sh', import.meta.url), 'utf8');

export function work(shared) {
  let [cluster, hub, place] = [];
  beforeAll(async () => {
    ({ cluster } = shared);
    await cluster.addNamespace(namespace);
    const launcher = { kind: 'kubernetes', image: WORKER_IMAGE, namespace };
    hub = await cluster.startHub({
      settings: { launcher, subagents: { startupTimeoutMs: 120_000 } },
      env: { MODEL_API_KEY: KEY, OTHER_SECRET: 'not for pods' },
    });
    place = { cluster, hub, namespace };
  });
  beforeEach(() => explainFailures(hub));
  afterAll(() => hub?.[Symbol.asyncDispose]());

  test('a pod is confined, has one key, and takes approvals, steering, a terminal and a stop', async () => {
    await hub.api.config.setKey.mutate({ name: 'OPENAI_API_KEY', value: 'sk-made-up-and-not-needed' });
    const task = await podTask(place, '_Odd_id_', {}, await startProvider([], { key: KEY }));
    const { id } = task;
    await hub.api.session.setConfirmMode.mutate({ id, mode: 'ask' });
    const requestId = await task.begin('echo kept >note; id -u; grep CapEff /proc/self/status');
    const approval = await hub.approval(id);
    await task.send('and be brief', { delivery: 'steer' });
    await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
    await task.inState(requestId, 'finished');
    expect(JSON.stringify(task.provider.requests.at(-1).body.messages)).toMatch(/1000\\nCapEff:\\t0{16}.*and be brief/);

    const pod = await cluster.get('pod', '--namespace', namespace, await task.podName());
    const token = new URL((await hub.api.session.endpoints.mutate({ id })).events).searchParams.get('token');
    const argvs = await task.sh('cat /proc/[0-9]*/cmdline');
    for (const secret of [KEY, token]) expect(JSON.stringify(pod) + argvs).not.toContain(secret);
    expect(pod.spec.volumes.map(({ name, ...source }) => Object.keys(source)[0])).toEqual([
      'persistentVolumeClaim',
      'secret',
      'emptyDir',
    ]);
    expect(pod.spec.containers[0].resources).toMatchObject({
      requests: { memory: '256Mi' },
      limits: { memory: '4Gi' },
    });
    expect(await task.sh('env | grep -E "_KEY=|OTHER"')).toBe(`MODEL_API_KEY=${KEY}`);
    expect((await hub.api.session.snapshot.query({ id })).state).not.toBeNull();

    const terminal = await hub.api.terminal.create.mutate({ sessionId: id, command: SHELL });
    const viewer = await view(hub, terminal, { cols: 120, rows: 33 });
    expect(await viewer.ask('echo $(pwd; cat note; stty size) é')).toBe('/claim/workspace kept 33 120 é');
    viewer.control({ type: 'resize', cols: 91, rows: 25 });
    await expect.poll(() => viewer.ask('stty size')).toBe('25 91');

    await task.sh(
      'echo a line of output >/proc/$(ps -eo pid,args | grep "[-]-pod start" | sed "s/^ *//; s/ .*//")/fd/1',
    );
    const logged = async () => (await hub.api.session.logs.query({ id })).lines;
    await expect.poll(logged).toContain('a line of output');
    expect(await task.stop()).toMatchObject({ ok: true, how: 'shutdown-signal' });
    expect((await logged()).filter((line) => line === 'a line of output')).toHaveLength(1);
    const { items } = await cluster.get('pods,secrets,pvc', '--namespace', namespace);
    expect(items.map(({ kind }) => kind)).toEqual(['PersistentVolumeClaim']);
    await expect.poll(() => hub.api.terminal.list.query({ sessionId: id }), { timeout: 60_000 }).toEqual([]);
  });

  test('a checkout gets history, copied files and setup, and its commits, undo and update cross both ways', async () => {
    const project = JSON.stringify({ setup: 'mkdir cache && echo made >cache/file' });
    const files = { 'a.txt': 'one\n', '.gitignore': '.env\ncache\n*.csv\n', '.worktreeinclude': '.env\n' };
    const repo = repository({ ...files, '.simplex/project.jsonc': project });
    repo.write({ '.env': 'copied\n' });
    const task = await podTask(place, 'both', { workspace: repo.path, checkout: true });
    const { id } = task;
    const approved = hub
      .approval(id)
      .then((open) => hub.api.approval.decide.mutate({ id: open.id, decision: 'approved' }));
    const hostile =
      'git config core.fsmonitor "touch $HOME/ran"; git config filter.x.clean false; echo "* filter=x" >.gitattributes';
    const said = await task.run(`cat .env cache/file; echo two >>a.txt; git commit -qam Mine; ln -s /etc/passwd link;
      printf '\\377\\000' >'bïn ary'; chmod +x 'bïn ary'; echo 1 >kept.csv; git add -f kept.csv; ${hostile}`);
    await approved;
    expect(said).toContain('copied\nmade');
    const added = ['added .gitattributes', 'modified a.txt', 'added bïn ary', 'added kept.csv', 'added link'];
    expect(await task.changed()).toEqual(added);
    await expect.poll(() => repo.git('log', '--format=%s', 'simplex/both')).toBe('go on\nMine\nA commit');
    expect(repo.git('ls-tree', '--format=%(objectmode)', 'simplex/both', 'bïn ary', 'link')).toBe('100755\n120000');

    const { undo } = await hub.api.changes.restore.mutate({ id, checkpoint: '1' });
    expect(
      await task.sh('git config --remove-section filter.x; git config --unset core.fsmonitor; ls; cat a.txt'),
    ).toBe('a.txt\ncache\none');
    await hub.api.changes.restore.mutate({ id, checkpoint: undo });
    expect(await task.changed()).toEqual(added);

    repo.commit({ 'b.txt': 'theirs\n' }, 'Theirs');
    repo.write({ 'data.csv': 'theirs\n' });
    repo.git('add', '-f', 'data.csv');
    repo.git('commit', '-qm', 'Data');
    await task.sh('echo mine >data.csv');
    expect(await hub.api.changes.update.mutate({ id })).toMatchObject({ status: 'updated' });
    expect(
      await task.sh(
        'cat b.txt data.csv /claim/set-aside/*/data.csv kept.csv; git log -1 --format=%s; git fsck --no-dangling',
      ),
    ).toBe("theirs\ntheirs\nmine\n1\nMerge branch 'main'");

    await task.sh('echo aside >>b.txt; git stash -q -- b.txt; echo result >out.csv');
    await task.stop();
    await expect(hub.api.session.delete.mutate({ id, keepBranch: true })).rejects.toThrow(
      'such as /claim/set-aside, kept.csv, out.csv;',
    );
    const remains = await hub.api.session.delete.mutate({ id, keepBranch: true, discard: true });
    expect(remains).toMatchObject({
      branches: ['simplex/both', 'simplex/both-stash'],
      deletedFiles: ['/claim/set-aside', 'kept.csv', 'out.csv'],
    });
    expect(repo.git('show', 'simplex/both-stash:b.txt')).toBe('theirs\naside');
    await expect.poll(task.objects).toEqual([]);
  });

  test('a folder of a shallow SHA-256 clone works, also through a crash at the start and the loss of its claim', async () => {
    const origin = repository({ 'app/a.txt': 'one\n' }, undefined, '--object-format=sha256');
    origin.commit({ 'app/noise': crypto.getRandomValues(new Uint8Array(5_000_000)) }, 'Second');
    const repo = folder(tempDir());
    origin.git('clone', '-q', '--depth=1', `file://${origin.path}`, repo.path);
    const task = await podTask(place, 'shallow', { workspace: join(repo.path, 'app'), checkout: true });
    const first = await task.begin('echo once >>a.txt');
    await hub.session(task.id, ({ process }) => process);
    await hub.kill();
    await hub.start();
    await task.inState(first, 'finished');
    const said = await task.run('pwd; git log --format=%s; head -c 11000000 /dev/zero >large; cat noise noise >twice');
    expect(said).toContain('/claim/workspace/app\nSecond\n');
    expect(await hub.api.changes.list.query({ id: task.id })).toMatchObject({
      leftOut: ['app/large'],
      files: { length: 2 },
    });

    await task.stop();
    await cluster.kubectl('delete', 'pvc', '--namespace', namespace, await task.podName());
    expect(await task.run('cat a.txt; wc -c <twice')).toContain('one\nonce\n10000000');
    expect(await task.notices()).toContainEqual(expect.stringContaining('The claim is a new one'));
    await task.stop();
  });

  test('subagents work in their parent’s workspace, and leave nothing', async () => {
    const id = 'lead';
    await hub.api.session.create.mutate({
      id,
      spec: { model: 'mock-delegate', workspace: repository().path, checkout: true },
    });
    const { requestId } = await hub.api.session.send.mutate({ id, text: 'Have each run a command.' });
    const pending = async () => (await hub.api.approval.list.query()).filter(({ state }) => state === 'pending');
    await until(async () => (await pending()).length === 2, 'both subagents to ask');
    for (const approval of await pending()) {
      const [, pod] = (await hub.session(approval.sessionId)).process.pod.split('/');
      await cluster.kubectl(
        'exec',
        '--namespace',
        namespace,
        pod,
        '--',
        'touch',
        `/claim/workspace/${approval.sessionId}`,
      );
      await hub.api.approval.decide.mutate({ id: approval.id, decision: 'approved' });
    }
    expect(await hub.outcome(id, requestId)).toMatchObject({ status: 'completed' });
    await hub.api.session.stop.mutate({ id });
    expect((await hub.api.changes.list.query({ id })).files).toHaveLength(2);
    expect((await cluster.get('pods,secrets', '--namespace', namespace)).items).toEqual([]);
  });

  test('another agent runs in the pod', async () => {
    const repo = repository({ 'agent.sh': ACP_AGENT });
    const acp = { command: ['bash', 'agent.sh'] };
    await hub.api.session.create.mutate({ id: 'other', spec: { acp, workspace: repo.path, checkout: true } });
    const { requestId } = await hub.api.session.send.mutate({ id: 'other', text: 'Make a file.' });
    expect(await hub.outcome('other', requestId)).toMatchObject({ status: 'completed' });
    expect(JSON.stringify(await hub.entry('other', ({ event }) => event === 'model_response'))).toContain(
      '/claim/workspace',
    );
    expect((await hub.api.changes.list.query({ id: 'other' })).files).toMatchObject([{ path: 'made.txt' }]);
  });
}
