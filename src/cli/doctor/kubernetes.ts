/** Asks the cluster what the hub would, without making anything there. */
import { lookup } from 'node:dns/promises';
import { z } from 'zod';
import { parseJson } from '../../../protocol/json.ts';
import type { KubernetesSettings } from '../../../protocol/kubernetes.ts';
import { parseHostPort, type Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { authority, connectHostFor } from '../../hub/config/endpoints.ts';
import { hubLaunchConfig } from '../../hub/config/templates.ts';
import { readAuthority } from '../../hub/launch/authority.ts';
import { isLoopbackHost } from '../../hub/launch/container/reachability.ts';
import type { PodPlan } from '../../hub/launch/interface/launcher.ts';
import { createObject, kubectl, resolveCluster } from '../../hub/launch/pod/kubectl.ts';
import { claimObject, podObject, storageOf } from '../../hub/launch/pod/objects.ts';
import { explainFailure } from '../../hub/launch/pod/sighting.ts';
import type { Cluster } from '../../hub/sessions/pod-record.ts';
import { type Finding, findingsFor } from './finding.ts';

/** As in the Role of the release's manifests. */
export const NEEDED_RIGHTS = {
  pods: ['create', 'get', 'list', 'watch', 'delete'],
  'pods/exec': ['create', 'get'],
  'pods/log': ['get'],
  persistentvolumeclaims: ['create', 'get', 'delete'],
  secrets: ['create', 'delete'],
  events: ['list'],
};
const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const DRY_RUN = { dryRun: 'All' };
const REACH_MS = 5000;

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });
const classesSchema = z.object({
  items: z.array(
    z.object({ metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).default({}) }) }),
  ),
});

function samplePlan(settings: KubernetesSettings): PodPlan {
  const names = { hub: 'doctor', name: 'simplex-doctor', sessionId: 'doctor', sharedClaim: null };
  return { ...names, settings, argv: ['simplex-hub'], env: {}, files: {}, graceSeconds: 1 };
}

async function checkRights(cluster: Cluster): Promise<Finding> {
  const { ok, fail } = findingsFor('cluster rights');
  const asked = Object.entries(NEEDED_RIGHTS).flatMap(([name, verbs]) =>
    verbs.map(async (verb) => {
      const [resource, subresource] = name.split('/');
      const resourceAttributes = { namespace: cluster.namespace, verb, resource, subresource };
      const review = {
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SelfSubjectAccessReview',
        spec: { resourceAttributes },
      };
      const answer = await kubectl(cluster, ['create', '--raw', REVIEWS, '-f', '-'], JSON.stringify(review));
      return reviewSchema.parse(parseJson(answer)).status.allowed ? [] : [`${verb} ${name}`];
    }),
  );
  const missing = (await Promise.all(asked)).flat();
  if (missing.length === 0) return ok('all that the hub needs');
  return fail(
    `it may not: ${missing.join(', ')}`,
    `bind the Role of kubernetes/role.yaml to it in the namespace ${cluster.namespace}`,
  );
}

async function checkPod(cluster: Cluster, plan: PodPlan): Promise<Finding> {
  await createObject(cluster, 'pods', podObject(plan, ''), DRY_RUN);
  return findingsFor('cluster pods').ok(
    `a pod of ${plan.settings.image} would be admitted; only a start pulls the image`,
  );
}

async function checkStorage(cluster: Cluster, plan: PodPlan): Promise<Finding> {
  const { ok, warn } = findingsFor('cluster storage');
  const { size, className } = storageOf(plan.settings);
  await createObject(cluster, 'persistentvolumeclaims', claimObject(plan), DRY_RUN);
  const listed = await kubectl(cluster, ['get', '--raw', '/apis/storage.k8s.io/v1/storageclasses']).catch(() => null);
  if (listed === null) return ok(`a claim of ${size} would be admitted; the storage classes cannot be read from here`);
  const classes = classesSchema.parse(parseJson(listed)).items.map(({ metadata }) => metadata);
  const found = classes.find(({ name, annotations }) =>
    className === undefined ? annotations[DEFAULT_CLASS] === 'true' : name === className,
  );
  if (found) return ok(`${size} of the class ${found.name} for each session`);
  const lacking =
    className === undefined ? 'there is no default storage class' : `there is no storage class "${className}"`;
  const names = classes.map(({ name }) => name).join(', ');
  const fix = names ? `set launcher.storage.className to one of: ${names}` : 'install a storage provisioner';
  return warn(`${lacking}, so each session needs a volume made by hand`, fix);
}

/** From here, which is as near to a pod as it gets without starting one. */
async function checkReach(settings: Settings, isRunning: boolean): Promise<Finding> {
  const { ok, warn, fail } = findingsFor('cluster reach');
  const launch = hubLaunchConfig(settings);
  const ca = readAuthority(launch) ?? undefined;
  const { events } = launch.endpoints;
  const { origin, hostname } = new URL(
    events ?? `ws://${authority(settings.listen, connectHostFor(launch, settings))}`,
  );
  if (!events && [settings.listen.host, settings.toolRequests.host].some(isLoopbackHost)) {
    return fail(
      'the hub listens on loopback, which no pod reaches',
      'set listen.host to "0.0.0.0", or worker.endpoints to a proxy',
    );
  }
  const mockAt = settings.mock.enabled ? parseHostPort(settings.mock.listen) : null;
  if (!events && mockAt && isLoopbackHost(mockAt.host))
    return fail('the mock model listens on loopback, which no pod reaches', 'set mock.listen to "0.0.0.0:0"');
  const fix = 'set worker.connectHost or worker.endpoints to an address that pods can reach';
  if (isLoopbackHost(hostname)) return fail(`pods would dial ${origin}, which is their own loopback`, fix);
  try {
    if (!isRunning) await lookup(hostname.replace(/^\[|\]$/g, ''));
    else
      await fetch(`${origin.replace(/^ws/, 'http')}/healthz`, { signal: AbortSignal.timeout(REACH_MS), tls: { ca } });
    return ok(`pods dial ${origin}${isRunning ? ', which answers' : ''}`);
  } catch (error) {
    return warn(
      `pods dial ${origin}, which cannot be reached from here: ${errorMessage(error)}`,
      `unless pods can, ${fix}`,
    );
  }
}

export async function checkKubernetes(settings: Settings, isRunning: boolean): Promise<Finding[]> {
  if (settings.launcher.kind !== 'kubernetes') return [];
  let cluster: Cluster = { context: '', namespace: '' };
  const failure = (check: string) => (error: unknown) =>
    findingsFor(check).fail(explainFailure(error, cluster), 'correct that, then run doctor again');
  const connect = async (): Promise<Finding> => {
    cluster = await resolveCluster(settings.launcher);
    const { gitVersion } = z
      .object({ gitVersion: z.string() })
      .parse(parseJson(await kubectl(cluster, ['get', '--raw', '/version'])));
    const who = cluster.context ? `context ${cluster.context}` : "this pod's service account";
    return findingsFor('cluster').ok(`${who}, namespace ${cluster.namespace}, Kubernetes ${gitVersion}`);
  };
  const [connection, reach] = await Promise.all([
    connect().catch(failure('cluster')),
    checkReach(settings, isRunning).catch(failure('cluster reach')),
  ]);
  if (connection.status !== 'ok') return [connection, reach];
  const plan = samplePlan(settings.launcher);
  const findings = await Promise.all([
    checkRights(cluster).catch(failure('cluster rights')),
    checkPod(cluster, plan).catch(failure('cluster pods')),
    checkStorage(cluster, plan).catch(failure('cluster storage')),
  ]);
  return [connection, ...findings, reach];
}
