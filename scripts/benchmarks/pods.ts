/** Needs root and the programs of the cluster tests on PATH, so it runs only when it is named. */
import { readFileSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import type { HubClient } from '../../router/client/core.ts';
import { root } from '../compile.ts';
import { seedRepository } from './checkouts.ts';
import { type Comparison, median, memoryMb, scratchDirectory, timed, waitFor, watchLoad } from './measure.ts';

const PODS = 30;
const NEVER_STARTED = 1000;
const ROUNDS = 5;
const FILES = 1000;
const IDLE_MS = 60_000;
const POLL_MS = 50;

type NodeHub = AsyncDisposable & { api: HubClient; dataDir: string; process: { child: { pid: number } } };
type Cluster = AsyncDisposable & {
  addVolumes(count: number): Promise<unknown>;
  kubectl(...args: string[]): Promise<string>;
  feed(input: string, ...args: string[]): Promise<string>;
  startHub(options: { settings?: object; env?: object }): Promise<NodeHub>;
};

/** Puts a kubectl that counts its calls first on a PATH. */
function countingKubectl(folder: string): { PATH: string; calls(): number } {
  const log = join(folder, 'calls');
  writeFileSync(log, '');
  writeFileSync(join(folder, 'kubectl'), `#!/bin/sh\necho >>'${log}'\nexec '${Bun.which('kubectl')}' "$@"\n`, {
    mode: 0o755,
  });
  return { PATH: `${folder}:${process.env.PATH}`, calls: () => readFileSync(log).length };
}

/** From the message until its run has begun, which is after the checkout has arrived and had its checkpoint. */
async function timeToWork({ api }: NodeHub, id: string): Promise<number> {
  let requestId = '';
  const request = () => api.session.request.query({ id, requestId });
  const ms = await timed(async () => {
    ({ requestId } = await api.session.send.mutate({ id, text: 'Hello' }));
    await waitFor(async () => (await request()).runId, POLL_MS);
  });
  await waitFor(async () => (await request()).endedAt, POLL_MS);
  await api.changes.checkpoints.query({ id });
  return ms;
}

function gatedPods(hubLabel: string, image: string): string {
  const items = Array.from({ length: NEVER_STARTED }, (_, index) => ({
    ...{ apiVersion: 'v1', kind: 'Pod' },
    metadata: { name: `never-${index}`, labels: { 'simplex-hub/hub': hubLabel } },
    spec: { schedulingGates: [{ name: 'never' }], containers: [{ name: 'worker', image }] },
  }));
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

export async function pods(): Promise<Comparison[]> {
  const support = join(root, 'test/kubernetes/support');
  const { WORKER_IMAGE: image }: { WORKER_IMAGE: string } = await import(join(support, 'images.ts'));
  using repository = scratchDirectory();
  using programs = scratchDirectory();
  await using cluster: Cluster = await (await import(join(support, 'cluster.ts'))).startCluster();
  await cluster.addVolumes(PODS);
  seedRepository(repository.path, FILES);
  const { PATH, calls } = countingKubectl(programs.path);
  const launcher = { kind: 'kubernetes', image, resources: { requests: { cpu: '10m' } } };
  await using inPods = await cluster.startHub({ settings: { launcher }, env: { PATH } });
  await using local = await cluster.startHub({});
  const spec = { workspace: repository.path, checkout: true, model: 'mock-text' };
  const create = (hub: NodeHub, id: string) => hub.api.session.create.mutate({ id, spec });

  const times = { pod: [] as number[], process: [] as number[], wake: [] as number[], processWake: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    const id = `s${round}`;
    for (const [hub, first, again] of [
      [inPods, times.pod, times.wake],
      [local, times.process, times.processWake],
    ] as const) {
      await create(hub, id);
      first.push(await timeToWork(hub, id));
      await hub.api.session.stop.mutate({ id });
      again.push(await timeToWork(hub, id));
    }
  }

  const ids = Array.from({ length: PODS - ROUNDS }, (_, index) => `s${ROUNDS + index}`);
  for (const hub of [inPods, local]) for (const id of ids) await create(hub, id);
  const callsBefore = calls();
  const burst = (hub: NodeHub): Promise<number> => timed(() => Promise.all(ids.map((id) => timeToWork(hub, id))));
  const [podBurst, processBurst] = [await burst(inPods), await burst(local)];
  const callsPerStart = (calls() - callsBefore) / ids.length;

  const { pid } = inPods.process.child;
  const idle = async (): Promise<{ calls: number; mb: number; load: number }> => {
    const [before, load] = [calls(), watchLoad(pid)];
    await Bun.sleep(IDLE_MS);
    return { calls: calls() - before, mb: memoryMb(pid), load: load() };
  };
  const timeToNotice = async (id: string): Promise<number> => {
    const process = async () => (await inPods.api.session.get.query({ id })).process;
    await cluster.kubectl('delete', 'pod', (await process())?.pod?.split('/')[1] ?? '', '--force');
    return timed(() => waitFor(async () => (await process())?.exitedAt, 10));
  };
  const noticed = async (some: string[]): Promise<number> =>
    median(await Array.fromAsync(some.values().map(timeToNotice)));
  const few = {
    ...(await idle()),
    processMb: memoryMb(local.process.child.pid),
    noticeMs: await noticed(ids.slice(0, ROUNDS)),
  };
  const hubLabel = readFileSync(join(inPods.dataDir, 'kubernetes.id'), 'utf8').trim();
  await cluster.feed(gatedPods(hubLabel, image), 'create', '--validate=false', '-f', '-');
  const many = { ...(await idle()), noticeMs: await noticed(ids.slice(ROUNDS, 2 * ROUNDS)) };

  const activity = ({ calls: count, load }: typeof many): string =>
    `${count} calls of kubectl in an idle minute, ${(100 * load).toFixed(1)}% of a core`;
  const ofProcesses = { unit: 'ms', against: 'as processes' };
  const ofFew = { against: 'without them' };
  return [
    {
      name: `From a first message to a working pod, with ${FILES} files`,
      ours: median(times.pod),
      theirs: median(times.process),
      ...ofProcesses,
    },
    {
      name: 'The same when its claim is there',
      ours: median(times.wake),
      theirs: median(times.processWake),
      ...ofProcesses,
    },
    {
      name: `${ids.length} first messages at once, until all are answered`,
      ours: podBurst,
      theirs: processBurst,
      ...ofProcesses,
      note: `${callsPerStart.toFixed(1)} calls of kubectl each`,
    },
    {
      name: `Hub memory with ${PODS} pods`,
      ours: few.mb,
      theirs: few.processMb,
      ...ofProcesses,
      unit: 'MB',
      note: activity(few),
    },
    {
      name: `The same with ${NEVER_STARTED} pods more that never start`,
      unit: 'MB',
      ours: many.mb,
      theirs: few.mb,
      ...ofFew,
      note: activity(many),
    },
    {
      name: 'Noticing a deleted pod among them',
      unit: 'ms',
      ours: many.noticeMs,
      theirs: few.noticeMs,
      ...ofFew,
      note: `load averages: ${loadavg().map((each) => each.toFixed(1))}`,
    },
  ];
}
