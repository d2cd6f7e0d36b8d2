import { posix } from 'node:path';
import { HubError } from '../../../system/errors.ts';
import type { PodRecord } from '../../sessions/pod-record.ts';
import { runningPodOf, type WorkerRef } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { Launcher } from '../interface/launcher.ts';
import { onHubDisk } from '../process/launcher.ts';
import { deleteObject, kubectl, kubectlArgv } from './kubectl.ts';
import { CONTAINER, stateFolderOf } from './names.ts';
import { podOutput } from './output.ts';
import { probePod } from './probe.ts';
import { createPod, placeOf, removeObjects } from './start.ts';
import type { PodWatches } from './watch.ts';

/** A probe reads what the watch has heard, and the watch asks for one when it hears anything. */
const PROBE_INTERVAL_MS = 2000;
const READ_FILE = '[ ! -f "$1" ] || { echo; head -c "$2" "$1"; }';

function execArgs({ cluster, name }: PodRecord, flags: string[], argv: string[]): string[] {
  return ['exec', `--namespace=${cluster.namespace}`, `--container=${CONTAINER}`, ...flags, name, '--', ...argv];
}

async function readInPod(session: SessionState, name: string, maxBytes: number): Promise<string | null> {
  const pod = runningPodOf(session);
  if (!pod) throw new HubError('disconnected', "the worker's files are on its claim; start the session to read them");
  const path = posix.join(stateFolderOf(session), name);
  const marked = await kubectl(pod.cluster, execArgs(pod, [], ['sh', '-c', READ_FILE, 'sh', path, `${maxBytes + 1}`]));
  if (Buffer.byteLength(marked) > maxBytes + 1)
    throw new HubError('limit_exceeded', `${path} is larger than ${maxBytes} bytes`);
  return marked === '' ? null : marked.slice(1);
}

/** Without `watches`, a probe asks the API server itself. */
export function podLauncher(
  session: SessionState,
  ref: Extract<WorkerRef, { kind: 'pod' }>,
  watches?: PodWatches,
): Launcher {
  const { pod } = ref;
  return {
    probeIntervalMs: PROBE_INTERVAL_MS,
    async start(request) {
      const { pod: plan } = request.plan;
      if (!plan) throw new Error('the launch has no plan for a pod');
      const cluster = await placeOf(session, plan, pod.cluster);
      const placed = { ...ref, pod: { ...pod, cluster } };
      request.begin(placed);
      await createPod(session, plan, cluster, request).catch(async (error) => {
        await deleteObject(cluster, `secrets/${pod.name}`).catch(() => {});
        throw error;
      });
      return { ref: placed, reportsExit: false };
    },
    async probe() {
      const { pod: found, ...probe } = await probePod(session, pod, watches?.of(pod));
      // Whoever fails a pod that has yet to hear of it does so on the record, which may have changed meanwhile.
      const latest = session.record.process?.ref;
      const ending = (latest?.kind === 'pod' && latest.pod.ending) || found.ending;
      return { ...probe, ref: { ...ref, pod: { ...found, ending } } };
    },
    // A grace of 0 would free the name while the container still runs.
    async signal(name) {
      const query = name === 'SIGKILL' ? { gracePeriodSeconds: '1' } : undefined;
      // The probe says so if the server is away.
      await deleteObject(pod.cluster, `pods/${pod.name}`, query).catch(() => {});
    },
    exec: (argv, { tty, input = tty }) => ({
      argv: kubectlArgv(pod.cluster, execArgs(pod, input ? [tty ? '-it' : '-i'] : [], argv)),
      cwd: '/',
      env: null,
    }),
    output: (limits) => podOutput(session, limits),
    read: (path, maxBytes) => readInPod(session, path, maxBytes),
    async remove() {
      if (session.record.parent) await removeObjects(pod, ['pods', 'secrets']);
      await onHubDisk(session).remove();
    },
  };
}
