/** What needs no cluster. */
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { NEEDED_RIGHTS } from '../../src/cli/doctor/kubernetes.ts';
import { sessionLabelOf } from '../../src/hub/launch/pod/names.ts';
import { podObject, resourcesOf } from '../../src/hub/launch/pod/objects.ts';
import { ROOT, run } from '../support/binary.ts';
import { startHub } from '../support/hub.ts';
import { needs } from '../support/needs.ts';
import { tempDir } from '../support/temp.ts';
import { passTo } from './support/pass-on.ts';
import { privateCertificate } from './support/tasks.ts';

const launcher = { kind: 'kubernetes', image: 'worker:1' };

test.each([
  [{ kind: 'kubernetes' }, 'launcher.image: must name an image'],
  [{ image: 'worker:1' }, 'launcher.image: needs "kind": "kubernetes"'],
  [{ ...launcher, namespace: 'a/b' }, 'launcher.namespace: must be the name of a namespace'],
  [{ ...launcher, resources: { limits: { memory: '4 GB' } } }, 'launcher.resources.limits.memory: must be a quantity'],
  [{ ...launcher, storage: '10GB' }, 'launcher.storage: must be a quantity'],
  [{ ...launcher, storage: { class: 'fast' } }, 'launcher.storage'],
  [{ ...launcher, podTemplate: { nodeSelector: {} } }, 'unknown key "launcher.podTemplate.nodeSelector"'],
])('the launcher %j is refused by name', async (given, problem) => {
  const dataDir = tempDir();
  writeFileSync(join(dataDir, 'hub.config.jsonc'), JSON.stringify({ launcher: given }));
  expect(await run(['--data-dir', dataDir])).toMatchObject({ code: 1, stderr: expect.stringContaining(problem) });
});

test('a pod that could never work is refused before the cluster is asked', async () => {
  const env = { KUBECONFIG: join(tempDir(), 'none'), PATH: tempDir() };
  await using hub = await startHub({ settings: { launcher }, env });
  const start = async (id, spec) => {
    await hub.api.session.create.mutate({ id, spec });
    return hub.api.session.start.mutate({ id });
  };
  await expect(start('here', { workspace: tempDir() })).rejects.toThrow(/shares no disk.*with a checkout/);
  await expect(start('near', {})).rejects.toThrow(/cannot reach this hub over loopback: start the hub with --listen/);
  const config = join(hub.dataDir, 'hub.config.jsonc');
  const { code, stderr } = await run(['run', '--mock', '--no-stdin', '--config', config, 'Hello'], { env });
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining('a private hub starts no pods')]);
});

test('a template adds to the pod, and changes neither its labels nor its restart policy', () => {
  const podTemplate = {
    metadata: { labels: { team: 'a', 'simplex-hub/hub': 'other' } },
    spec: {
      ...{ restartPolicy: 'Always', securityContext: { runAsUser: null }, tolerations: [{ key: 'agents' }] },
      containers: [{ name: 'proxy' }, { name: 'worker', env: [{ name: 'CI', value: '1' }] }],
    },
  };
  const plan = { hub: 'ours', name: 'n', sessionId: 's', sharedClaim: null, argv: [], env: { KEY: 'k' }, files: {} };
  const { metadata, spec } = podObject({ ...plan, settings: { ...launcher, podTemplate } }, 'start');
  expect(metadata.labels).toMatchObject({ team: 'a', 'simplex-hub/hub': 'ours' });
  expect(spec).toMatchObject({ restartPolicy: 'Never', tolerations: [{ key: 'agents' }] });
  expect(spec.containers).toMatchObject([
    { image: 'worker:1', env: [{ name: 'KEY' }, { name: 'CI' }] },
    { name: 'proxy' },
  ]);
  expect(spec.securityContext).not.toHaveProperty('runAsUser');
});

test('a default amount never contradicts one that is given', () => {
  expect(
    resourcesOf({ resources: { requests: { cpu: 8, memory: '1G' }, limits: { 'ephemeral-storage': '1e6' } } }),
  ).toEqual({
    requests: { cpu: 8, memory: '1G', 'ephemeral-storage': '1e6' },
    limits: { cpu: 8, memory: '4Gi', 'ephemeral-storage': '1e6' },
  });
});

test('every session id gives a label of its own', () => {
  const labels = ['a', '_a', 'a_', '-', '_', 'x'.repeat(127), 'x'.repeat(128)].map(sessionLabelOf);
  for (const label of labels) expect(label).toMatch(/^[A-Za-z0-9]([\w-]{0,61}[A-Za-z0-9])?$/);
  expect(new Set(labels).size).toBe(labels.length);
});

test('doctor asks for exactly the rights of the Role', () => {
  const documents = parseAllDocuments(readFileSync(`${ROOT}release/kubernetes/role.yaml`, 'utf8'));
  const { rules } = documents.map((each) => each.toJS()).find(({ kind }) => kind === 'Role');
  expect(Object.fromEntries(rules.map(({ resources, verbs }) => [resources.join(), verbs]))).toEqual(NEEDED_RIGHTS);
});

test('any worker dials wss:// under the authority of worker.caFile, and is given no key from that file', async () => {
  needs('openssl');
  const folder = tempDir();
  const { caFile, tls } = privateCertificate(folder, '127.0.0.1');
  const certificate = readFileSync(caFile, 'utf8');
  const target = { host: '127.0.0.1', port: 0 };
  const proxy = createServer(tls, passTo(target));
  onTestFinished(() => void proxy.close());
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const endpoints = { events: `wss://127.0.0.1:${proxy.address().port}` };
  await using hub = await startHub({ settings: { worker: { endpoints, caFile } } });
  target.port = Number(new URL(hub.url).port);

  await hub.api.session.create.mutate({ id: 'far' });
  const start = () => hub.api.session.start.mutate({ id: 'far' });
  writeFileSync(caFile, tls.key);
  await expect(start()).rejects.toThrow(`${caFile} holds no certificate`);
  writeFileSync(caFile, `\n${certificate.replace('\nMII', '\n')}`);
  await expect(start()).rejects.toThrow('damaged certificate at line 2');
  writeFileSync(caFile, `\uFEFF${tls.key}${certificate}`.replaceAll('\n', '\r\n'));
  await start();
  await hub.session('far', ({ worker }) => worker);
  expect(readFileSync(join(hub.dataDir, 'sessions/far/config/ca.pem'), 'utf8')).toBe(certificate);
});
