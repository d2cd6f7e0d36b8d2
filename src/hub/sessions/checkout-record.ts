import { join } from 'node:path';
import { z } from 'zod';
import type { CheckoutView } from '../../../protocol/changes.ts';

export const checkoutRecordSchema = z.object({
  path: z.string(),
  branch: z.string(),
  base: z.string(),
  baseCommit: z.string(),
  repository: z.string(),
  state: z.enum(['preparing', 'ready', 'released', 'failed']),
  notes: z.array(z.string()),
  landed: z.object({ commit: z.string(), at: z.number() }).nullable(),
  /** Where the workspace lies below the root; `""` at the root. */
  folder: z.string(),
  /** The git directory that holds the repository's refs, and every folder of objects that the clone borrows. */
  gitDirectory: z.string(),
  objects: z.array(z.string()),
  objectFormat: z.enum(['sha1', 'sha256']),
  /** The prefix of the session's refs in the user's repository. */
  refs: z.string(),
  /** The user's, if git knows it. */
  identity: z.object({ name: z.string(), email: z.string() }).nullable(),
  /** Settings of the repository that say how its files lie on the disk. */
  settings: z.record(z.string(), z.string()),
  /** The base passes files through a filter such as LFS. */
  hasFilters: z.boolean(),
  /** `unasked` was refused with no person there, so the next message asks again. */
  setup: z.enum(['due', 'unasked', 'done']),
});
export type CheckoutRecord = Readonly<z.infer<typeof checkoutRecordSchema>>;

/** On a session that has checkpoints, in a checkout or in place. */
export const trackingSchema = z.object({
  /** The root of the files that are checkpointed. */
  root: z.string(),
  summary: z.object({ checkpoint: z.string(), files: z.int(), added: z.int(), removed: z.int() }).nullable(),
  /** In place: the spec's workspace when that root was found. */
  workspace: z.string().default(''),
  /** The commit up to which the branch and the limits have been seen to. */
  keptUp: z.string().default(''),
  /** The request whose run still needs its closing checkpoint. */
  openRequest: z.string().nullable(),
  /** A restore that is under way: the files that it changes as two trees, and the checkpoints on either side. */
  restoring: z
    .object({ from: z.string(), to: z.string(), checkpoint: z.string(), undo: z.string(), conversation: z.boolean() })
    .nullable(),
  /** The last run that the agent's conversation holds; `null` while it is empty. */
  afterRun: z.string().nullable().default(null),
  /** The run to which the worker has still to take its conversation. */
  rewind: z.object({ runId: z.string().nullable() }).nullable().default(null),
  /** What the agent has still to be told, with the next message. */
  untold: z.string().nullable(),
});
export type Tracking = Readonly<z.infer<typeof trackingSchema>>;

export function checkoutView(record: CheckoutRecord): CheckoutView {
  const { path, branch, base, baseCommit, repository, state, notes, landed } = record;
  return { path, branch, base, baseCommit, repository, state, notes, landed };
}

/** The folder in which the agent works. */
export function checkoutWorkspace({ path, folder }: CheckoutRecord): string {
  return join(path, folder);
}
