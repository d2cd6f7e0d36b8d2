import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { run } from '../support/binary.ts';
import { tempDir } from '../support/temp.ts';
import { NODE_ADDRESS } from './support/cluster.ts';
import { BARE_IMAGE, WORKER_IMAGE } from './support/images.ts';
import { explainFailures, privateCertificate } from './support/tasks.ts';

const namespace = 'refusals';

export function refusals(shared) {
  let [cluster, hub] = [];
  beforeAll(async () => {
    ({ cluster } = shared);
    await Promise.all([namespace, 'full'].map(cluster.addNamespace));
    const quota = { metadata: { name: 'none', namespace: 'full' }, spec: { hard: { pods: 0 } } };
    await cluster.apply({ apiVersion: 'v1', kind: 'ResourceQuota', ...quota });
    const config = JSON.parse(readFileSync(cluster.env.KUBECONFIG, 'utf8'));
    config.users.push({ name: 'nobody', user: { ...config.users[0].user, as: 'nobody' } });
    config.contexts.push({ name: 'powerless', context: { cluster: 'local', user: 'nobody', namespace } });
    const KUBECONFIG = join(cluster.directory, 'two-contexts');
    writeFileSync(KUBECONFIG, JSON.stringify(config));
    hub = Object.assign(await cluster.startHub({ env: { KUBECONFIG }, settings: { worker: { sleepAfterMs: 500 } } }), {
      env: { ...cluster.env, KUBECONFIG },
    });
    const { text } = await hub.api.config.template.query({ kind: 'worker', source: 'deployment' });
    await hub.api.config.save.mutate({ kind: 'worker', id: 'mock', text, revision: null });
  });
  beforeEach(() => explainFailures(hub));
  afterAll(() => hub?.[Symbol.asyncDispose]());

  async function send(id, launcher, rest = {}) {
    const text = JSON.stringify({
      launcher: { kind: 'kubernetes', image: WORKER_IMAGE, namespace, ...launcher },
      ...rest,
    });
    await hub.api.config.save.mutate({ kind: 'launch', id, text, revision: null });
    await hub.api.session.create.mutate({ id, spec: { launchConfig: id, workerConfig: 'mock' } });
    return (await hub.api.session.send.mutate({ id, text: 'hello' })).requestId;
  }
  const held = async (id) => (await hub.session(id, ({ hold }) => hold)).hold.message;
  const container = (fields) => ({ podTemplate: { spec: { containers: [{ name: 'worker', ...fields }] } } });

  async function expectNothingLeft(ids) {
    await Promise.all(
      ids.map((id) => hub.api.session.stop.mutate({ id }).then(() => hub.api.session.delete.mutate({ id }))),
    );
    const selector = `simplex-hub/session in (${ids})`;
    await expect
      .poll(async () => (await cluster.get('pods,secrets,pvc', '-A', '--selector', selector)).items)
      .toEqual([]);
  }

  test('what the cluster refuses holds the message, with the reason and the way on', async () => {
    const cases = {
      quota: [{ namespace: 'full' }, /exceeded quota: none.*Stop or delete other sessions/],
      rights: [{ context: 'powerless' }, /"nobody" cannot get resource.*the Role of kubernetes\/role.yaml/],
      context: [{ context: 'gone' }, /no context "gone"; set launcher.context to one of: local, powerless/],
      nowhere: [{ namespace: 'nowhere' }, /namespaces "nowhere" not found. Create it/],
      root: [container({ securityContext: { runAsUser: 0 } }), /violates PodSecurity.*Take that out/],
      misspelt: [{ podTemplate: { spec: { nodeSelectr: {} } } }, /unknown field "spec.nodeSelectr"/],
      absent: [
        { image: 'local.test/none:1', ...container({ imagePullPolicy: 'Never' }) },
        /ErrImageNeverPull.*Correct launcher.image/,
      ],
      bare: [{ image: BARE_IMAGE }, /not found in \$PATH.*an image that has simplex-hub/],
    };
    await Promise.all(Object.entries(cases).map(([id, [launcher]]) => send(id, launcher)));
    for (const [id, [, reason]] of Object.entries(cases)) {
      expect(await held(id)).toMatch(reason);
      expect((await hub.session(id)).requests).toMatchObject([{ state: 'queued' }]);
    }
    expect(
      (await cluster.get('pods,secrets', '-A', '--selector', `simplex-hub/session in (${Object.keys(cases)})`)).items,
    ).toEqual([]);
    await expectNothingLeft(Object.keys(cases));
  });

  test('a pod that may yet start says what it waits for, until it is stopped or its time is up', async () => {
    const cases = {
      large: [{ resources: { requests: { cpu: 4000 } } }, /cannot be scheduled: .*Insufficient cpu.*add a node/],
      unbound: [{ storage: { className: 'none' } }, /claim is not bound: storageclass.* "none" not found.*className/],
      unpulled: [{ image: 'localhost:1/none:1' }, /image cannot be pulled: .*localhost:1\/none.*imagePullSecrets/],
    };
    const late = send('late', { ...cases.large[0], startTimeoutMs: 3000 });
    await Promise.all([late, ...Object.entries(cases).map(([id, [launcher]]) => send(id, launcher))]);
    for (const [id, [, reason]] of Object.entries(cases)) {
      expect(await hub.session(id, ({ process }) => reason.test(process?.error))).toMatchObject({ status: 'starting' });
      await hub.entry(id, ({ code, message }) => code === 'launch' && message.startsWith('The agent waits: its'));
    }
    const { stdout } = await run(['sessions', 'large', '--data-dir', hub.dataDir]);
    expect(stdout).toContain('waiting for the cluster, as its pod cannot be scheduled');
    expect(await held('late')).toMatch(/^its (pod cannot be scheduled|claim is not bound)/);

    await hub.api.session.stop.mutate({ id: 'unbound' });
    const text = JSON.stringify({ launcher: { kind: 'kubernetes', image: WORKER_IMAGE, storage: '1Gi' } });
    writeFileSync(join(hub.dataDir, 'sessions/unbound/config/launch.jsonc'), text);
    await hub.api.session.setConfirmMode.mutate({ id: 'unbound', mode: 'approve' });
    await hub.api.session.start.mutate({ id: 'unbound' });
    const asleep = await hub.session('unbound', ({ status, process }) => status === 'asleep' && process.exitedAt);
    expect(asleep.process.pod).toMatch(/^refusals\//);
    const kept = await cluster.get('pods,secrets,pvc', '-A', '--selector', 'simplex-hub/session=unbound');
    expect(kept.items).toMatchObject([{ kind: 'PersistentVolumeClaim', status: { phase: 'Bound' } }]);
    await expectNothingLeft(['late', ...Object.keys(cases)]);
  });

  test('a pod dials wss:// under a private authority, and says why when it cannot reach the hub', async () => {
    const { caFile, tls } = privateCertificate(tempDir(), NODE_ADDRESS);
    const secure = `wss://${await cluster.expose(new URL(hub.url).port, tls)}`;
    const endpoints = { events: secure, confirm: secure };
    const soon = { startTimeoutMs: 40_000 };
    await Promise.all([
      send('trusting', {}, { endpoints, worker: { caFile } }),
      send('wary', soon, { endpoints }),
      send('astray', soon, { endpoints: { events: `ws://${NODE_ADDRESS}:1` } }),
    ]);
    await hub.approval('trusting');
    expect(await held('wary')).toMatch(/cannot reach the hub at wss:.*certificate.*worker.caFile/);
    expect(await held('astray')).toMatch(/cannot reach the hub at ws:\/\/10.88.0.1:1: .*worker.connectHost/);
    await expectNothingLeft(['trusting', 'wary', 'astray']);
  });

  test('doctor names missing rights, storage and reach', async () => {
    const examine = async (settings) => {
      const dataDir = tempDir();
      writeFileSync(join(dataDir, 'hub.config.jsonc'), JSON.stringify(settings));
      const { stdout } = await run(['doctor', '--json', '--data-dir', dataDir], {
        binary: cluster.binary,
        env: hub.env,
      });
      return Object.fromEntries(JSON.parse(stdout).map(({ check, status, detail }) => [check, `${status}: ${detail}`]));
    };
    const launcher = { kind: 'kubernetes', image: WORKER_IMAGE };
    expect(await examine({ launcher: { ...launcher, context: 'powerless' } })).toMatchObject({
      cluster: expect.stringMatching(/^ok: context powerless, namespace refusals, Kubernetes v1/),
      'cluster rights': expect.stringMatching(/^fail: it may not: create pods, get pods/),
      'cluster reach': expect.stringMatching(/^fail: the hub listens on loopback/),
    });
    expect(
      await examine({ launcher: { ...launcher, namespace: 'full' }, listen: { host: NODE_ADDRESS } }),
    ).toMatchObject({
      'cluster rights': 'ok: all that the hub needs',
      'cluster pods': expect.stringMatching(/^fail: .*exceeded quota/),
      'cluster storage': expect.stringMatching(/^warn: there is no default storage class/),
      'cluster reach': `ok: pods dial ws://${NODE_ADDRESS}:8800`,
    });
    const withMock = await examine({ launcher, listen: { host: NODE_ADDRESS }, mock: { enabled: true } });
    expect(withMock['cluster reach']).toMatch(/^fail: the mock model listens on loopback/);
    expect(withMock.image).toContain('no Auto mode');
    expect(withMock).not.toHaveProperty('sandbox');
  });
}
