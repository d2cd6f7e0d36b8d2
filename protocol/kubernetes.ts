/** The settings of `launcher.kind: "kubernetes"`, and the places in a worker's pod. */
import { z } from 'zod';

/** Where the session's claim is mounted. */
export const CLAIM_PATH = '/claim';
export const POD_WORKSPACE = `${CLAIM_PATH}/workspace`;
export const POD_CHECK_PATH = `${CLAIM_PATH}/check/workspace`;
/** `simplex-hub worker` takes it first, followed by what the hub wants done in the pod. */
export const POD_FLAG = '--pod';
/** The exit code of a pod that could not reach its hub. */
export const EXIT_UNREACHABLE = 69;

const QUANTITY = /^(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const quantity = z.union([z.string(), z.number()]).refine((value) => QUANTITY.test(String(value)), {
  error: 'must be a quantity, such as "500m" or "2Gi"',
});
const amounts = z.record(z.string(), quantity);
const anyObject = z.record(z.string(), z.unknown());

export const kubernetesFields = {
  image: z.string().regex(/^\S+$/, 'must name an image, without spaces').optional(),
  context: z.string().min(1).optional(),
  namespace: z
    .string()
    .regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'must be the name of a namespace')
    .optional(),
  resources: z.strictObject({ requests: amounts, limits: amounts }).partial().optional(),
  /** A size alone, or with a storage class. */
  storage: z.union([quantity, z.strictObject({ size: quantity, className: z.string() }).partial()]).optional(),
  podTemplate: z
    .strictObject({
      metadata: z
        .strictObject({ labels: z.record(z.string(), z.string()), annotations: z.record(z.string(), z.string()) })
        .partial(),
      spec: anyObject,
    })
    .partial()
    .optional(),
  startTimeoutMs: z.int().min(1000).max(2147483647).optional(),
};
export type KubernetesSettings = z.infer<z.ZodObject<typeof kubernetesFields>>;

/** The field of a launcher that does not go with its kind, and why. */
export function kubernetesProblem(launcher: KubernetesSettings & { kind?: string }): [string, string] | null {
  if (launcher.kind === 'kubernetes') return launcher.image ? null : ['image', 'must name an image with simplex-hub'];
  const stray = Object.keys(kubernetesFields).find((name) => Object.hasOwn(launcher, name));
  return stray ? [stray, 'needs "kind": "kubernetes"'] : null;
}

/** Why a run was cancelled when the cluster, and no person at the hub, ended its worker. */
export const POD_ENDED = 'its pod was deleted or evicted; the next message goes on in a new one';
