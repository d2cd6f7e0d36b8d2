import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { repository } from '../checkouts/support.ts';
import { run } from '../support/binary.ts';
import { until } from '../support/hub.ts';
import { WORKER_IMAGE } from './support/images.ts';
import { explainFailures, podTask } from './support/tasks.ts';

const namespace = 'faults';

export function faults(shared) {
  let [cluster, hub, place, gate] = [];
  beforeAll(async () => {
    ({ cluster } = shared);
    await cluster.addNamespace(namespace);
    gate = await cluster.gateToServer();
    const launcher = { kind: 'kubernetes', image: WORKER_IMAGE, namespace, resources: { limits: { memory: '300Mi' } } };
    hub = await cluster.startHub({ settings: { launcher }, env: { KUBECONFIG: gate.kubeconfig } });
    place = { cluster, hub, namespace };
  });
  beforeEach(() => explainFailures(hub));
  afterAll(() => hub?.[Symbol.asyncDispose]());

  async function evict(task) {
    const name = await task.podName();
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
    await cluster.post(`/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
  }

  test('what an evicted pod had not handed over is kept, and joins an update made meanwhile', async () => {
    const repo = repository({ 'a.txt': 'one\n', 'b.txt': 'one\n' });
    const [task, other] = await Promise.all(
      ['evicted', 'other'].map((id) => podTask(place, id, { workspace: repo.path, checkout: true })),
    );
    const { id } = task;
    await Promise.all([task.run('echo two >>a.txt'), other.run('echo zwei >>a.txt')]);
    await task.begin('echo mine >c.txt; echo once >>late.txt; sleep 600');
    await until(() => task.sh('cat late.txt').catch(() => ''));
    await evict(task);
    expect(await task.ended()).toMatchObject({ state: 'failed', error: 'its pod was evicted: Eviction API: evicting' });
    await other.stop();

    const seen = await hub.api.changes.list.query({ id });
    expect(seen).toMatchObject({ files: [{ path: 'a.txt' }], stale: true });
    expect((await run(['changes', id, '--data-dir', hub.dataDir])).stderr).toContain('may have left later work');
    expect(await hub.api.changes.overlaps.query({ id })).toMatchObject([{ sessionId: 'other', conflicts: ['a.txt'] }]);
    repo.commit({ 'b.txt': 'theirs\n', 'c.txt': 'theirs\n' });
    expect(await hub.api.changes.update.mutate({ id })).toMatchObject({ status: 'updated' });
    expect(await task.objects()).toEqual(['PersistentVolumeClaim']);
    await expect(hub.api.session.delete.mutate({ id })).rejects.toThrow('did not hand over');

    task.provider.script.length = 0;
    expect(await task.run('cat c.txt; git checkout -q c.txt')).toMatch(/<{7}.*\nmine\n={7}\ntheirs\n>{7}/);
    expect(await task.notices()).toContainEqual(expect.stringMatching(/conflict .* marked in: c.txt$/));
    expect(await task.run('cat late.txt a.txt b.txt; git status --short')).toContain(
      'once\none\ntwo\ntheirs\n M a.txt\n?? late.txt',
    );
    expect(await task.changed()).toEqual(['modified a.txt', 'added late.txt']);

    await task.stop();
    const checked = await hub.api.changes.land.mutate({ id, check: 'id -u; cat late.txt; exit 3' });
    expect(checked).toMatchObject({ status: 'check-failed', check: { exitCode: 3, output: '1000\nonce\n' } });
    await task.stop();
  });

  test('a landing has what a dead pod left on its claim, and what a process writes as it is stopped', async () => {
    const repo = repository();
    const task = await podTask(place, 'whole', { workspace: repo.path, checkout: true });
    const { id } = task;
    await task.run('echo one >early.txt');
    await task.sh('echo two >late.txt');
    await hub.api.session.kill.mutate({ id });
    const { to: checkpoint } = await hub.api.changes.list.query({ id });
    const unseen = await hub.api.changes.land.mutate({ id, checkpoint });
    expect(unseen).toMatchObject({ status: 'blocked', files: ['late.txt'] });
    expect((await hub.api.changes.list.query({ id })).stale).toBeUndefined();

    const saves = `sh -c 'trap "echo saved >saved.txt; exit" TERM; touch /tmp/a; while :; do sleep 0.1; done'`;
    const stubborn = `sh -c 'trap "" TERM; while :; do echo more >>growing.txt; sleep 0.05; done'`;
    await task.run(`${saves} & ${stubborn} & until [ -e /tmp/a -a -e growing.txt ]; do sleep 0.1; done`);
    expect(await task.stop()).toMatchObject({ how: 'shutdown-signal' });
    expect(await hub.api.changes.land.mutate({ id })).toMatchObject({ status: 'landed' });
    expect(await task.objects()).toEqual(['PersistentVolumeClaim']);
    expect(repo.git('show', 'main:late.txt', 'main:saved.txt')).toBe('two\nsaved');
    await task.run('true');
    expect(await task.changed()).toEqual([]);
    await task.stop();
  });

  test('an undo takes back what a dead pod left, and a branch that is kept has it', async () => {
    const repo = repository();
    const task = await podTask(place, 'kept', { workspace: repo.path, checkout: true });
    const cli = (...args) => run([...args, '--data-dir', hub.dataDir]);
    await task.run('true');
    await task.sh('echo wrong >undone.txt');
    await hub.api.session.kill.mutate({ id: task.id });
    expect(await cli('undo', task.id)).toMatchObject({ code: 0, stdout: expect.stringContaining('undone.txt') });

    await task.run('true');
    await task.sh('echo late >late.txt');
    await evict(task);
    await task.ended();
    const quota = {
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'none' },
      spec: { hard: { pods: '0' } },
    };
    await cluster.post(`/api/v1/namespaces/${namespace}/resourcequotas`, quota);
    try {
      await until(async () => (await cluster.get('-n', namespace, 'resourcequota', 'none')).status?.hard);
      const refused = await cli('rm', task.id, '--keep-branch', '--discard');
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/was not deleted.*quota/) });
    } finally {
      await cluster.kubectl('-n', namespace, 'delete', 'resourcequota', 'none');
    }
    // The API server forgets a quota a moment later.
    await expect
      .poll(() => cli('rm', task.id, '--keep-branch', '--discard'), { timeout: 120_000 })
      .toMatchObject({ code: 0 });
    expect(repo.git('diff', '--name-only', 'main', 'simplex/kept')).toBe('late.txt');
    await expect.poll(task.objects).toEqual([]);
  });

  test('what a pod wrote while idle is not deleted unseen, however the pod ended', async () => {
    const task = await podTask(place, 'idle', { workspace: repository().path, checkout: true });
    const { id } = task;
    const remove = () => hub.api.session.delete.mutate({ id });
    await task.run('true');
    await task.sh('echo late >late.txt');
    await evict(task);
    await task.ended();
    await expect(remove()).rejects.toThrow('did not hand over');

    await task.run('rm late.txt');
    await task.stop();
    await hub.api.session.start.mutate({ id });
    await hub.session(id, ({ status }) => status === 'idle');
    await task.sh('echo later >later.txt');
    await hub.api.session.kill.mutate({ id });
    await expect(remove()).rejects.toThrow('did not hand over');

    await task.run('true');
    await task.stop();
    expect(await task.changed()).toEqual(['added later.txt']);
    await task.run('rm later.txt');
    await task.stop();
    await remove();
    await expect.poll(task.objects).toEqual([]);
  });

  test('a run says that its pod was taken away, and Auto mode that a pod has none', async () => {
    const task = await podTask(place, 'cut');
    const requestId = await task.begin('touch begun; sleep 600');
    await until(() => task.sh('ls begun').catch(() => ''));
    await expect(hub.api.session.setConfirmMode.mutate({ id: 'cut', mode: 'auto' })).rejects.toThrow(
      /restricted level .* use Approve mode\. \(/,
    );
    await evict(task);
    expect(await run(['wait', 'cut', requestId, '--data-dir', hub.dataDir])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('run cancelled: its pod was deleted or evicted'),
    });
  });

  test('a lack of memory is reported as that', async () => {
    const task = await podTask(place, 'small');
    // Under control groups v1 the kernel ends only the largest process, which is to be the worker.
    await task.begin('for _ in $(seq 40); do (head -c 10000000 /dev/zero; sleep 600) | tail -n 1 & done; wait');
    await hub.session('small', ({ process }) => process);
    expect((await task.ended()).error).toBe(
      'its pod ran out of memory (OOMKilled); raise launcher.resources.limits.memory',
    );
  });

  test('while the API server is away a pod is unknown and works on, and a deletion is finished by the next hub', async () => {
    const task = await podTask(place, 'away');
    await task.run('true');
    const { uid } = (await task.pod()).metadata;
    gate.close();
    const lost = await hub.session('away', ({ process }) => process.error);
    expect(lost.process).toMatchObject({
      state: 'running',
      error: expect.stringContaining('may or may not be running'),
    });
    await hub.kill();
    await hub.start();
    expect(await task.run('echo still here')).toContain('still here');
    gate.open();
    await hub.session('away', ({ process }) => process.error === null);
    expect((await task.pod()).metadata.uid).toBe(uid);

    await task.stop();
    gate.close();
    await expect(hub.api.session.delete.mutate({ id: 'away' })).rejects.toThrow('the API server does not answer');
    await hub.kill();
    gate.open();
    await hub.start();
    await expect.poll(task.objects).toEqual([]);
    await expect.poll(async () => (await hub.api.session.list.query()).map(({ id }) => id)).not.toContain('away');
  });
}
