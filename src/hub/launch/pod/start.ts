/** Makes a session's claim, Secret and pod, and removes them. Each step can be repeated after a kill. */
import { z } from 'zod';
import { HubError } from '../../../system/errors.ts';
import type { ClaimRecord, Cluster } from '../../sessions/pod-record.ts';
import type { SessionState } from '../../sessions/session.ts';
import type { PodPlan, StartRequest } from '../interface/launcher.ts';
import { ClusterError, createObject, deleteObject, getObject, resolveCluster } from './kubectl.ts';
import { claimObject, podObject, STORAGE_ANNOTATION, secretObject, storageOf } from './objects.ts';
import { explainFailure } from './sighting.ts';

const CLAIMS = 'persistentvolumeclaims';
const GONE_WAIT_MS = 60_000;
const GONE_POLL_MS = 500;

const claimSchema = z.object({
  metadata: z.object({
    deletionTimestamp: z.string().optional(),
    annotations: z.record(z.string(), z.string()).default({}),
  }),
  status: z.object({ phase: z.string().default('Pending') }),
});

function hasReason(error: unknown, reason: string): boolean {
  return error instanceof ClusterError && error.reason === reason;
}

async function untilGone(cluster: Cluster, resource: string): Promise<void> {
  for (const deadline = Date.now() + GONE_WAIT_MS; await getObject(cluster, resource, z.object({})); ) {
    if (Date.now() > deadline)
      throw new Error(`${resource} is still being deleted; see "kubectl describe ${resource}"`);
    await Bun.sleep(GONE_POLL_MS);
  }
}

/** What a start that was cut short left under that name is deleted first, and never by force. */
async function createAfresh(cluster: Cluster, resource: string, name: string, object: object): Promise<void> {
  try {
    await createObject(cluster, resource, object);
  } catch (error) {
    if (!hasReason(error, 'AlreadyExists')) throw error;
    await deleteObject(cluster, `${resource}/${name}`);
    if (resource === 'pods') await untilGone(cluster, `pods/${name}`);
    await createObject(cluster, resource, object);
  }
}

/** A claim that was never bound holds nothing, so it follows a change of `launcher.storage`. */
async function keepsClaim(cluster: Cluster, plan: PodPlan): Promise<boolean> {
  const resource = `${CLAIMS}/${plan.name}`;
  const found = await getObject(cluster, resource, claimSchema);
  if (!found) return false;
  const isAsAsked = found.metadata.annotations[STORAGE_ANNOTATION] === JSON.stringify(storageOf(plan.settings));
  if (!found.metadata.deletionTimestamp && (isAsAsked || found.status.phase !== 'Pending')) return true;
  await deleteObject(cluster, resource);
  await untilGone(cluster, resource);
  return false;
}

/** A session stays where its claim is, whatever the settings have come to say. */
export async function placeOf(session: SessionState, plan: PodPlan, planned: Cluster): Promise<Cluster> {
  if (session.record.claim || plan.sharedClaim) return planned;
  try {
    return await resolveCluster(plan.settings);
  } catch (cause) {
    throw new HubError('start_failed', explainFailure(cause, planned), { cause });
  }
}

async function ensureClaim(
  session: SessionState,
  plan: PodPlan,
  cluster: Cluster,
  request: StartRequest,
): Promise<void> {
  const { hub, name } = plan;
  // Asked first even of a new session, so that a cluster that cannot be used leaves no claim on record.
  if (await keepsClaim(cluster, plan)) return request.onClaim({ cluster, hub, name });
  const hadOne = session.record.claim !== null;
  request.onClaim({ cluster, hub, name });
  try {
    await createObject(cluster, CLAIMS, claimObject(plan));
  } catch (error) {
    if (!hadOne && error instanceof ClusterError && error.reason !== null) request.onClaim(null);
    throw error;
  }
}

export async function createPod(
  session: SessionState,
  plan: PodPlan,
  cluster: Cluster,
  request: StartRequest,
): Promise<void> {
  try {
    if (!plan.sharedClaim) await ensureClaim(session, plan, cluster, request);
    await createAfresh(cluster, 'secrets', plan.name, secretObject(plan));
    await createAfresh(cluster, 'pods', plan.name, podObject(plan, session.record.lifecycleId));
  } catch (cause) {
    throw new HubError('start_failed', `its pod cannot be made: ${explainFailure(cause, cluster)}`, { cause });
  }
}

/** A pod that is still ending keeps the claim until it has, and the cluster then removes that too. */
export async function removeObjects(
  { cluster, name }: ClaimRecord,
  resources = ['pods', 'secrets', CLAIMS],
): Promise<void> {
  try {
    await Promise.all(resources.map((resource) => deleteObject(cluster, `${resource}/${name}`)));
  } catch (cause) {
    throw new Error(explainFailure(cause, cluster), { cause });
  }
}
