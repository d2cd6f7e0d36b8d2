/** A pod counts as dead only when it and its Secret are gone, so the next hub finishes whatever this one cannot. */
import type { PodEnding, PodRecord } from '../../sessions/pod-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { Liveness } from '../interface/launcher.ts';
import { deleteObject, getObject } from './kubectl.ts';
import { START_ANNOTATION } from './names.ts';
import { keepOutput } from './output.ts';
import { DELETED, explainFailure, type Pod, podSchema, standingOf } from './sighting.ts';
import type { PodWatch } from './watch.ts';

/** An ordinary start passes through states that would alarm, such as a claim that is not bound yet. */
const QUIET_MS = 5000;
const SLOW_DELETION_MS = 30_000;

type PodProbe = { liveness: Liveness; pod: PodRecord; trouble: string | null };

function unknown(pod: PodRecord, why: string): PodProbe {
  return { liveness: 'unknown', pod, trouble: why ? `its pod may or may not be running, as ${why}` : null };
}

async function whenGone(session: SessionState, pod: PodRecord, last: Pod | null): Promise<PodProbe> {
  await deleteObject(pod.cluster, `secrets/${pod.name}`);
  const standing = last && standingOf(last);
  const seen = standing?.state === 'ending' ? standing.ending : null;
  // A hub died before it had made the pod, which is nobody's failure.
  const wasNeverMade = session.record.process?.state === 'starting';
  return {
    liveness: 'dead',
    pod: { ...pod, ending: pod.ending ?? seen ?? (wasNeverMade ? null : DELETED) },
    trouble: null,
  };
}

async function retire(session: SessionState, pod: PodRecord, found: Pod, ending: PodEnding): Promise<PodProbe> {
  const { deletionTimestamp } = found.metadata;
  if (pod.ending === null && found.spec.nodeName) await keepOutput(session, pod);
  if (!deletionTimestamp) await deleteObject(pod.cluster, `pods/${pod.name}`);
  const isStuck = deletionTimestamp && Date.now() - Date.parse(deletionTimestamp) > SLOW_DELETION_MS;
  const advice = `If the node ${found.spec.nodeName} is gone for good, run: kubectl delete pod ${pod.name} --force`;
  const trouble = isStuck ? `its pod is deleted but has not ended, and no other may use its claim. ${advice}` : null;
  return { liveness: 'alive', pod: { ...pod, ending: pod.ending ?? ending }, trouble };
}

async function judge(session: SessionState, pod: PodRecord, watch: PodWatch | undefined): Promise<PodProbe> {
  const { lifecycleId, process } = session.record;
  const isOurs = (each: Pod | null | undefined): each is Pod =>
    each?.metadata.annotations[START_ANNOTATION] === lifecycleId;
  const cached = watch?.find(pod.name);
  if (watch && watch.outage !== null) return unknown(pod, watch.outage);
  const departed = watch?.takeDeparted(pod.name);
  if (isOurs(departed)) return whenGone(session, pod, departed);
  // The watch may lag behind a pod that has just been made, so only the server can say that there is none.
  const found = isOurs(cached) ? cached : await getObject(pod.cluster, `pods/${pod.name}`, podSchema);
  if (!isOurs(found)) return whenGone(session, pod, null);

  const age = Date.now() - (process?.startedAt ?? 0);
  const isSlow = age > QUIET_MS && found.status.phase === 'Pending';
  const standing = standingOf(found, isSlow ? watch?.hintFor(found) : '');
  if (standing.state === 'ending') return retire(session, pod, found, standing.ending);
  // A stop that came while the server was away has still to reach it.
  const isUnwanted = process?.processGroupKilled || (process?.state === 'stopping' && standing.state === 'pending');
  if (pod.ending || isUnwanted) return retire(session, pod, found, DELETED);
  if (standing.state === 'running') return { liveness: 'alive', pod: { ...pod, hasRun: true }, trouble: null };
  if (age <= pod.startTimeoutMs) return { liveness: 'alive', pod, trouble: isSlow ? standing.trouble : null };
  const error = standing.trouble ?? `its pod did not start in time (launcher.startTimeoutMs); see "kubectl get events"`;
  return retire(session, pod, found, { exitCode: null, error, isFinal: true });
}

export function probePod(session: SessionState, pod: PodRecord, watch: PodWatch | undefined): Promise<PodProbe> {
  return judge(session, pod, watch).catch((error) => unknown(pod, explainFailure(error, pod.cluster)));
}
