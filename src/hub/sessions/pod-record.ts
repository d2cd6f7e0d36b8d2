import { z } from 'zod';

/** An empty `context` is the service account of the pod that the hub runs in. */
const clusterSchema = z.object({ context: z.string(), namespace: z.string() });
export type Cluster = z.infer<typeof clusterSchema>;

/** A session's pod, Secret and claim all have this name. `hub` is the value of their hub label. */
export const claimRecordSchema = z.object({ cluster: clusterSchema, hub: z.string(), name: z.string() });
export type ClaimRecord = z.infer<typeof claimRecordSchema>;

const endingSchema = z.object({
  exitCode: z.number().nullable(),
  /** `null` for a clean exit. */
  error: z.string().nullable(),
  /** Another pod would fare no better until someone changes something. */
  isFinal: z.boolean(),
});
export type PodEnding = z.infer<typeof endingSchema>;

export const podRecordSchema = claimRecordSchema.extend({
  /** Its container has been seen to run. */
  hasRun: z.boolean(),
  startTimeoutMs: z.number(),
  /** Set once it has ended or is being deleted. It counts as alive until the object is gone. */
  ending: endingSchema.nullable(),
});
export type PodRecord = z.infer<typeof podRecordSchema>;
