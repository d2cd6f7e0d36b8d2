import { expect, test } from 'vitest';
import { until } from '../support/hub.ts';
import { command, startProvider } from '../worker/support/provider.ts';
import { clusterGuide, reachHub } from './support/deployed.ts';
import { podTask } from './support/tasks.ts';

const MAKE_REPOSITORY = `mkdir /tmp/origin && cd /tmp/origin && git init -qb main &&
  git config user.name Owner && git config user.email owner@example.com &&
  echo one >beds.txt && git add . && git commit -qm Start && git bundle create /tmp/origin.bundle HEAD main`;

async function followGuide(cluster) {
  const page = clusterGuide(cluster);
  page.skip('docker build', 'No image can be pulled or pushed here; support/images.ts makes them of local files.');
  expect((await page.run('kubectl apply')).stdout).toContain('successfully rolled out');
  const hub = await reachHub(cluster);
  {
    await using forward = page.leaveRunning('port-forward');
    await until(() => forward.stdout.includes('Forwarding from') || forward.child.exitCode !== null);
    const address = new URL(forward.stdout.split('\n')[0]);
    expect(address.host).toBe('127.0.0.1:8800');
    const port = await cluster.relay(address.hostname, 8800);
    expect((await fetch(`http://127.0.0.1:${port}/trpc/session.list${address.search}`)).status).toBe(200);
  }

  await hub.sh(MAKE_REPOSITORY);
  const provider = await startProvider([command('echo gravel >paths.txt'), 'done']);
  const MODEL_URL = `http://${await cluster.expose(new URL(provider.url).port)}`;
  await page.run('hub git clone', { env: { REPOSITORY: '/tmp/origin.bundle', MODEL_URL, MODEL: 'm' } });
  expect(await hub.sh('cd /volume/garden; git log -1 --format=%s; cat paths.txt')).toBe('Lay the paths\ngravel');
  page.finish();
  return hub;
}

export function deployedHub(shared) {
  test('it follows the guide, runs a task through its own death and the pod’s, lands it, and leaves nothing', async () => {
    const { cluster } = shared;
    const hub = await followGuide(cluster);
    const findings = JSON.parse(await hub.sh('simplex-hub doctor --json')).filter(({ check }) =>
      /^cluster/.test(check),
    );
    expect(findings.map(({ check }) => check)).toHaveLength(5);
    expect(findings[0].detail).toContain("this pod's service account, namespace simplex");
    expect(findings.filter(({ check, status }) => status !== 'ok' && check !== 'cluster reach')).toEqual([]);

    const place = { cluster, hub, namespace: 'simplex' };
    const task = await podTask(place, 'beds', { workspace: '/volume/garden', checkout: true });
    expect(await task.run('echo two >>beds.txt; git log --format=%s; ls /volume')).toMatch(/Start[\s\S]*No such file/);
    expect(await task.changed()).toEqual(['modified beds.txt']);
    const first = await task.pod();

    const during = await task.begin('echo three >>beds.txt; until [ -e /tmp/open ]; do sleep 0.1; done');
    await until(async () => (await task.sh('cat beds.txt')).includes('three'));
    await hub.kill();
    await task.sh('touch /tmp/open');
    expect(await task.inState(during, 'finished')).toMatchObject({ status: 'completed' });
    expect((await task.pod()).metadata.uid).toBe(first.metadata.uid);

    await task.begin('echo four >>beds.txt; sleep 600');
    await until(async () => (await task.sh('cat beds.txt')).includes('four'));
    await cluster.kubectl('delete', 'pod', '--namespace', 'simplex', first.metadata.name, '--force');
    expect(await task.ended()).toMatchObject({ state: 'failed', error: 'its pod was deleted' });
    task.provider.script.length = 0;
    await task.run('echo five >>beds.txt');
    expect((await task.pod()).metadata.uid).not.toBe(first.metadata.uid);
    expect(JSON.stringify(task.provider.requests.at(-1).body.messages)).toContain('echo two');

    const landed = await hub.api.changes.land.mutate({ id: 'beds', check: 'grep five beds.txt && pwd' });
    expect(landed).toMatchObject({ status: 'landed', check: { output: 'five\n/claim/check/workspace\n' } });
    expect(await hub.sh('cat /volume/garden/beds.txt')).toBe('one\ntwo\nthree\nfour\nfive');

    await task.stop();
    expect(await task.objects()).toEqual(['PersistentVolumeClaim']);
    await hub.api.session.delete.mutate({ id: 'beds' });
    await expect.poll(task.objects).toEqual([]);
    await hub.sh('git -C /volume/garden remote remove origin');
    const left = await hub.sh('cd /volume; find data/sessions data/check* -mindepth 1; git -C garden for-each-ref');
    expect(left).toMatch(/^\w+ commit\trefs\/heads\/main$/);
    await cluster.kubectl('delete', 'deployment', '--namespace', 'simplex', 'simplex-hub');
  });
}
