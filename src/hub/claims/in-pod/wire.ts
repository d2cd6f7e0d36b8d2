/**
 * What the hub and `simplex-hub worker --pod` say to each other through `kubectl exec`: a line of JSON each way, each
 * followed by a git pack or by nothing. The agent can change what answers, so the hub trusts none of it.
 */
import { z } from 'zod';

export const WIRE_VERSION = 1;
export const MAX_TIPS = 200;

const commit = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
const paths = z.array(z.string().max(4096)).max(200);
const texts = z.record(z.string(), z.string());
const skeletonSchema = z.object({
  objectFormat: z.enum(['sha1', 'sha256']),
  branch: z.string(),
  settings: texts,
  files: texts,
});

/** `commit` has the files, and is `head` or a child of it. `id` is reported back once they are all in place. */
const offer = { id: z.string(), commit, head: commit, base: commit };

export const requestSchema = z.discriminatedUnion('operation', [
  z.object({
    operation: z.literal('look'),
    /** Commits that the hub has. */
    known: z.array(commit),
    limits: z.object({ maxFileBytes: z.number(), maxBytes: z.number(), filtered: z.enum(['leave-out', 'take']) }),
    /** The ignored files that are new since the last look can be made again. */
    isAfterSetup: z.boolean(),
    /** The pod is about to be stopped. */
    isLast: z.boolean(),
  }),
  z.object({
    operation: z.literal('fill'),
    ...offer,
    skeleton: skeletonSchema,
    exclude: z.string(),
    /** What `.worktreeinclude` copied, in base64. */
    copied: z.array(z.object({ path: z.string(), mode: z.int(), content: z.string() })),
  }),
  z.object({ operation: z.literal('put'), ...offer, from: commit, baseName: z.string() }),
  z.object({ operation: z.literal('check'), tip: commit, head: commit, skeleton: skeletonSchema }),
]);
export type PodRequest = z.infer<typeof requestSchema>;
export type RequestFor<Operation> = Extract<PodRequest, { operation: Operation }>;

export const sightSchema = z.object({
  commit,
  head: commit,
  base: commit,
  applied: z.string().max(100),
  /** The clone's other branches, and its stashes under `refs/stash`, newest first. */
  tips: z.array(z.tuple([z.string().regex(/^refs\/(stash|heads\/[^\s\p{Cc}]{1,200})$/u), commit])).max(MAX_TIPS),
  leftOut: paths,
  /** Ignored files that cannot be made again, those that look like work first. */
  ignored: paths,
});
export type Sight = z.infer<typeof sightSchema>;

export const replySchema = z.object({
  answer: z.unknown(),
  packBytes: z
    .int()
    .min(0)
    .max(256 * 1024 * 1024),
});

export const ANSWERS = {
  /** `null` while the claim has no checkout. */
  look: sightSchema.nullable(),
  fill: z.object({ setAside: paths }),
  put: z.object({ setAside: paths }),
  check: z.object({}),
};
export type Answer<Operation extends keyof typeof ANSWERS> = z.infer<(typeof ANSWERS)[Operation]>;
