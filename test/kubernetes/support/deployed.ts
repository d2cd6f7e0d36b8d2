import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTRPCClient, httpLink } from '@trpc/client';
import { parse } from 'jsonc-parser';
import { VERSION } from '../../../protocol/version.ts';
import { blocksOf, followPage } from '../../docs/pages.ts';
import { ROOT } from '../../support/binary.ts';
import { until, watchers } from '../../support/hub.ts';
import { WORKER_IMAGE } from './images.ts';

const SERVICE_ADDRESS = '10.96.0.80';

/** The guide's overlay with this cluster's images. The cluster has no DNS, hence the alias. */
function writeOverlay(overlay) {
  cpSync(`${ROOT}release/kubernetes`, join(overlay, 'kubernetes'), { recursive: true });
  const settings = parse(readFileSync(join(overlay, 'kubernetes/hub.config.jsonc'), 'utf8'));
  const hostAliases = [{ ip: SERVICE_ADDRESS, hostnames: [settings.worker.connectHost] }];
  Object.assign(settings.launcher, { image: WORKER_IMAGE, podTemplate: { spec: { hostAliases } } });
  writeFileSync(join(overlay, 'hub.config.jsonc'), JSON.stringify(settings));
  const kustomization = Bun.YAML.parse(blocksOf('guide/cluster.md', /yaml/)[0]);
  Object.assign(kustomization.images[0], { newName: 'simplex-hub-kubernetes', newTag: VERSION });
  const patch = JSON.stringify([{ op: 'add', path: '/spec/clusterIP', value: SERVICE_ADDRESS }]);
  kustomization.patches = [{ target: { kind: 'Service' }, patch }];
  writeFileSync(join(overlay, 'kustomization.yaml'), JSON.stringify(kustomization));
}

/** The guide's page, for a reader who has written its overlay and whose kubectl reaches this cluster. */
export function clusterGuide(cluster) {
  const cwd = join(cluster.directory, 'overlay');
  writeOverlay(cwd);
  return followPage('guide/cluster.md', { cwd, env: { ...cluster.env, PATH: `${cluster.bin}:${process.env.PATH}` } });
}

/** The hub that the guide has deployed in the namespace `simplex`, reached through its Service. */
export async function reachHub(cluster) {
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
