import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTRPCClient, httpLink } from '@trpc/client';
import { parse } from 'jsonc-parser';
import { VERSION } from '../../../protocol/version.ts';
import { ROOT } from '../../support/binary.ts';
import { until, watchers } from '../../support/hub.ts';
import { WORKER_IMAGE } from './images.ts';

const SERVICE_ADDRESS = '10.96.0.80';

/** Applies the release's manifests under an overlay such as the manual's. The cluster has no DNS, hence the alias. */
async function applyManifests(cluster) {
  const overlay = join(cluster.directory, 'overlay');
  mkdirSync(overlay);
  cpSync(`${ROOT}release/kubernetes`, join(overlay, 'kubernetes'), { recursive: true });
  const settings = parse(await Bun.file(join(overlay, 'kubernetes/hub.config.jsonc')).text());
  const hostAliases = [{ ip: SERVICE_ADDRESS, hostnames: [settings.worker.connectHost] }];
  Object.assign(settings.launcher, { image: WORKER_IMAGE, podTemplate: { spec: { hostAliases } } });
  writeFileSync(join(overlay, 'hub.config.jsonc'), JSON.stringify(settings));
  const patch = JSON.stringify([{ op: 'add', path: '/spec/clusterIP', value: SERVICE_ADDRESS }]);
  const kustomization = {
    resources: ['kubernetes'],
    namespace: 'simplex',
    images: [{ name: 'simplex-hub-kubernetes', newTag: VERSION }],
    configMapGenerator: [{ name: 'simplex-hub', behavior: 'replace', files: ['hub.config.jsonc'] }],
    patches: [{ target: { kind: 'Service' }, patch }],
  };
  writeFileSync(join(overlay, 'kustomization.yaml'), JSON.stringify(kustomization));
  await cluster.kubectl('apply', '--kustomize', overlay);
}

/** The hub as a pod in the namespace `simplex`, reached through its Service. */
export async function deployHub(cluster) {
  await applyManifests(cluster);
  const kubectl = (...args) => cluster.kubectl('--namespace', 'simplex', ...args);
  const sh = (text) => kubectl('exec', 'deployment/simplex-hub', '--', 'sh', '-c', text);
  const url = `http://127.0.0.1:${await cluster.relay(SERVICE_ADDRESS, 8800)}/`;
  const answers = () =>
    fetch(`${url}healthz`, { signal: AbortSignal.timeout(2000) }).then(
      ({ ok }) => ok,
      () => false,
    );
  await until(answers, 'the hub to answer', 120_000);
  const token = new URL(await sh('simplex-hub url')).searchParams.get('token');
  const link = httpLink({ url: `${url}trpc`, headers: { authorization: `Bearer ${token}` }, methodOverride: 'POST' });
  const hub = {
    ...{ url, token, sh },
    api: createTRPCClient({ links: [link] }),
    /** `kill -9`, after which the kubelet starts it again. */
    async kill() {
      const runningPid = () => sh('cat /volume/data/hub.address.json').then((text) => JSON.parse(text).pid);
      const pid = await runningPid();
      await sh(`kill -9 ${pid}`).catch(() => {});
      await until(async () => (await runningPid().catch(() => pid)) !== pid && answers(), 'the next hub', 120_000);
    },
  };
  return Object.assign(hub, watchers(hub));
}
