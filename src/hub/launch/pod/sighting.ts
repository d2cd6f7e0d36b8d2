/** What the cluster says of a pod, and what that means to a person. */
import { z } from 'zod';
import { EXIT_UNREACHABLE } from '../../../../protocol/kubernetes.ts';
import { errorMessage } from '../../../../protocol/text.ts';
import type { Cluster, PodEnding } from '../../sessions/pod-record.ts';
import { ClusterError } from './kubectl.ts';
import { CONTAINER } from './names.ts';

const said = { reason: z.string().default(''), message: z.string().default('') };
const containerSchema = z.object({
  name: z.string(),
  state: z.object({
    running: z.object({}).optional(),
    waiting: z.object(said).optional(),
    terminated: z.object({ ...said, exitCode: z.number() }).optional(),
  }),
});

/** The little of a pod that the hub keeps. */
export const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    uid: z.string(),
    resourceVersion: z.string(),
    deletionTimestamp: z.string().optional(),
    annotations: z.record(z.string(), z.string()).default({}),
  }),
  spec: z.object({ nodeName: z.string().optional() }),
  status: z.object({
    ...said,
    phase: z.string().default('Pending'),
    conditions: z.array(z.object({ ...said, type: z.string(), status: z.string() })).default([]),
    containerStatuses: z.array(containerSchema).default([]),
    initContainerStatuses: z.array(containerSchema).default([]),
  }),
});
export type Pod = z.infer<typeof podSchema>;

export type Standing =
  | { state: 'pending' | 'running'; trouble: string | null }
  /** `isOver`: nothing runs in it, so its output is complete. */
  | { state: 'ending'; ending: PodEnding; isOver: boolean };

const IMAGE_ADVICE = 'Correct launcher.image, push the image, or name imagePullSecrets in launcher.podTemplate';
const CLAIM_ADVICE = 'Set launcher.storage.className to a storage class that has room, or provide a volume';
export const DELETED: PodEnding = { exitCode: null, error: 'its pod was deleted', isFinal: false };

function sentence(text: string): string {
  return text.trim().replace(/\.$/, '').slice(0, 1000);
}

function final(error: string, exitCode: number | null = null): PodEnding {
  return { exitCode, error, isFinal: true };
}

function disruptionOf({ status }: Pod): PodEnding | null {
  const condition = status.conditions.find((each) => each.type === 'DisruptionTarget' && each.status === 'True');
  const cause = status.reason === 'Evicted' ? status : condition;
  return cause ? { ...DELETED, error: `its pod was evicted: ${sentence(cause.message || cause.reason)}` } : null;
}

function exitOf({ exitCode, reason, message }: { exitCode: number; reason: string; message: string }): PodEnding {
  if (reason === 'OOMKilled') {
    return { ...DELETED, error: 'its pod ran out of memory (OOMKilled); raise launcher.resources.limits.memory' };
  }
  if (reason === 'StartError' || reason === 'ContainerCannotRun') {
    return final(`its pod could not start: ${sentence(message)}. Use an image that has simplex-hub on its PATH`);
  }
  if (exitCode === EXIT_UNREACHABLE && message) return final(sentence(message), exitCode);
  const error = exitCode === 0 ? null : `the worker exited with code ${exitCode}`;
  return { exitCode, error, isFinal: false };
}

/** `hint` is the latest event of the pod or its claim, which is often the only place that has the cause. */
function pendingStanding(pod: Pod, hint: string): Standing {
  const { conditions, containerStatuses, initContainerStatuses } = pod.status;
  const waiting = [...initContainerStatuses, ...containerStatuses].flatMap(({ state }) => state.waiting ?? []);
  const stuck = waiting.find(({ reason }) => !['ContainerCreating', 'PodInitializing'].includes(reason));
  const pending = (trouble: string | null): Standing => ({ state: 'pending', trouble });
  if (stuck) {
    const cause = `${sentence(stuck.message)} (${stuck.reason})`;
    if (!stuck.reason.includes('Image')) return pending(`its pod cannot start: ${cause}. Check launcher.podTemplate`);
    const trouble = `its image cannot be pulled: ${cause}. ${IMAGE_ADVICE}`;
    const isHopeless = ['InvalidImageName', 'ErrImageNeverPull'].includes(stuck.reason);
    return isHopeless ? { state: 'ending', ending: final(trouble), isOver: true } : pending(trouble);
  }
  const refusal = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (refusal && /PersistentVolumeClaim|persistent volumes/i.test(refusal.message)) {
    return pending(`its claim is not bound: ${sentence(hint || refusal.message)}. ${CLAIM_ADVICE}`);
  }
  if (refusal) {
    const advice = 'Lower launcher.resources.requests, check launcher.podTemplate, or add a node';
    return pending(`its pod cannot be scheduled: ${sentence(refusal.message || refusal.reason)}. ${advice}`);
  }
  return pending(hint ? `its pod has not started: ${sentence(hint)}` : null);
}

export function standingOf(pod: Pod, hint = ''): Standing {
  const { metadata, status } = pod;
  const { running, terminated } = status.containerStatuses.find(({ name }) => name === CONTAINER)?.state ?? {};
  const isOver = terminated !== undefined || status.phase === 'Succeeded' || status.phase === 'Failed';
  if (isOver || metadata.deletionTimestamp) {
    const byItself = terminated
      ? exitOf(terminated)
      : { ...DELETED, error: `its pod failed: ${sentence(status.message || status.reason)}` };
    const isDeleted = metadata.deletionTimestamp && terminated?.reason !== 'OOMKilled';
    return { state: 'ending', ending: disruptionOf(pod) ?? (isDeleted ? DELETED : byItself), isOver };
  }
  return running ? { state: 'running', trouble: null } : pendingStanding(pod, hint);
}

/** A failed call, with what to do about it. */
export function explainFailure(error: unknown, { context, namespace }: Cluster): string {
  const message = sentence(errorMessage(error));
  if (!(error instanceof ClusterError)) return message;
  if (/quota/.test(message)) {
    return `${message}. Stop or delete other sessions, lower launcher.resources or launcher.storage, or have the quota raised`;
  }
  if (/PodSecurity/.test(message)) return `${message}. Take that out of launcher.podTemplate`;
  if (/cannot \w+ resource/.test(message)) {
    return `${message}. Give it the Role of kubernetes/role.yaml in the namespace ${namespace}`;
  }
  switch (error.reason) {
    case 'NoClient':
      return `${message}; install it`;
    case 'Unauthorized':
      return `${message}. Sign in to ${context || 'the cluster'} again where the hub runs`;
    case 'NotFound':
      return `${message}. Create it, or change launcher.namespace`;
    case null:
      return `the API server does not answer: ${message}`;
    default:
      return `${message}. Check launcher.resources, launcher.storage and launcher.podTemplate`;
  }
}
