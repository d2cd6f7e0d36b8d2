/** The three objects of a session, as plain data. */

import { isObject, type JsonObject } from '../../../../protocol/json.ts';
import { CLAIM_PATH, type KubernetesSettings } from '../../../../protocol/kubernetes.ts';
import type { PodPlan } from '../interface/launcher.ts';
import { CLAIM_LABEL, CONTAINER, HUB_LABEL, SESSION_LABEL, START_ANNOTATION, sessionLabelOf } from './names.ts';

export const SECRET_PATH = '/run/simplex';
export const STORAGE_ANNOTATION = 'simplex-hub/storage';
const USER = 1000;
const DEFAULT_SIZE = '10Gi';
const DEFAULT_AMOUNTS = {
  cpu: { request: '100m', limit: '2' },
  memory: { request: '256Mi', limit: '4Gi' },
  'ephemeral-storage': { request: '256Mi', limit: '10Gi' },
};

function metadataOf({ hub, name, sessionId }: PodPlan, more: JsonObject = {}): JsonObject {
  const labels = { 'app.kubernetes.io/name': 'simplex-worker', 'app.kubernetes.io/managed-by': 'simplex-hub' };
  return { name, labels: { ...labels, [HUB_LABEL]: hub, [SESSION_LABEL]: sessionLabelOf(sessionId), ...more } };
}

/** Objects merge by key, and lists of named things by name. `null` takes a key out. */
function merged(base: unknown, over: unknown): unknown {
  if (isObject(base) && isObject(over)) {
    const entries = Object.keys({ ...base, ...over }).map((key) => [key, merged(base[key], over[key])]);
    return Object.fromEntries(entries.filter(([, value]) => value !== null));
  }
  if (Array.isArray(base) && Array.isArray(over) && over.length > 0 && over.every((each) => each?.name)) {
    const among = (list: JsonObject[], { name }: JsonObject): unknown => list.find((each) => each.name === name);
    return [...base.map((each) => merged(each, among(over, each))), ...over.filter((each) => !among(base, each))];
  }
  return over === undefined ? base : over;
}

function sizeOf(quantity: string | number): number {
  const [, digits = '', unit = '', binary] = /^(.*?)([numkKMGTPE]?)(i?)$/.exec(String(quantity)) ?? [];
  const power = unit ? 'num KMGTPE'.indexOf(unit.replace('k', 'K')) - 3 : 0;
  return Number(digits) * (binary ? 1024 : 1000) ** power;
}

/** A default gives way to the amount on its other side, since a request above its limit is refused. */
export function resourcesOf({ resources = {} }: KubernetesSettings): JsonObject {
  const [requests, limits] = [{ ...resources.requests }, { ...resources.limits }];
  for (const [name, usual] of Object.entries(DEFAULT_AMOUNTS)) {
    const { [name]: request = usual.request } = requests;
    const { [name]: limit = usual.limit } = limits;
    const fits = sizeOf(request) <= sizeOf(limit);
    requests[name] ??= fits ? request : limit;
    limits[name] ??= fits ? limit : request;
  }
  return { requests, limits };
}

export function storageOf({ storage }: KubernetesSettings): { size: string; className: string | undefined } {
  const { size = DEFAULT_SIZE, className } = typeof storage === 'object' ? storage : { size: storage };
  return { size: String(size), className };
}

export function claimObject(plan: PodPlan): JsonObject {
  const storage = storageOf(plan.settings);
  const resources = { requests: { storage: storage.size } };
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { ...metadataOf(plan), annotations: { [STORAGE_ANNOTATION]: JSON.stringify(storage) } },
    spec: { accessModes: ['ReadWriteOnce'], storageClassName: storage.className, resources },
  };
}

export function secretObject(plan: PodPlan): JsonObject {
  const env = Object.values(plan.env).map((value, at) => [`env-${at}`, value]);
  const files = Object.values(plan.files).map((text, at) => [`file-${at}`, text]);
  const stringData = Object.fromEntries([...env, ...files]);
  return { apiVersion: 'v1', kind: 'Secret', metadata: metadataOf(plan), immutable: true, stringData };
}

/** A claim that one node mounts is open to every pod of that node. */
function besideParent(claim: string): JsonObject {
  const term = { labelSelector: { matchLabels: { [CLAIM_LABEL]: claim } }, topologyKey: 'kubernetes.io/hostname' };
  return { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
}

export function podObject(plan: PodPlan, lifecycleId: string): JsonObject {
  const { settings, name, sharedClaim } = plan;
  const claimName = sharedClaim ?? name;
  const container = {
    name: CONTAINER,
    image: settings.image,
    command: plan.argv,
    workingDir: CLAIM_PATH,
    env: Object.keys(plan.env).map((each, at) => ({
      name: each,
      valueFrom: { secretKeyRef: { name, key: `env-${at}` } },
    })),
    resources: resourcesOf(settings),
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    volumeMounts: [
      { name: 'claim', mountPath: CLAIM_PATH },
      { name: 'secret', mountPath: SECRET_PATH, readOnly: true },
      { name: 'tmp', mountPath: '/tmp' },
    ],
  };
  const items = Object.keys(plan.files).map((path, at) => ({ key: `file-${at}`, path }));
  const spec = {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    // The pod's pause process then reaps what the agent's commands leave behind.
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: plan.graceSeconds,
    securityContext: {
      ...{ runAsNonRoot: true, runAsUser: USER, runAsGroup: USER, fsGroup: USER },
      ...{ fsGroupChangePolicy: 'OnRootMismatch', seccompProfile: { type: 'RuntimeDefault' } },
    },
    containers: [container],
    volumes: [
      { name: 'claim', persistentVolumeClaim: { claimName } },
      { name: 'secret', secret: { secretName: name, defaultMode: 0o440, items } },
      { name: 'tmp', emptyDir: {} },
    ],
  };
  // No template changes these: the hub finds its pods by them, and a worker must never start behind its back.
  const fixed = {
    metadata: { ...metadataOf(plan, { [CLAIM_LABEL]: claimName }), annotations: { [START_ANNOTATION]: lifecycleId } },
    spec: { restartPolicy: 'Never', affinity: sharedClaim ? besideParent(sharedClaim) : undefined },
  };
  return merged(merged({ apiVersion: 'v1', kind: 'Pod', spec }, settings.podTemplate), fixed) as JsonObject;
}
