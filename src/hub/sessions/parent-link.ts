import { z } from 'zod';
import { subagentLifecycleSchema } from '../../../protocol/session.ts';

/** What makes a session a subagent. It belongs to one start of its parent, and to the worker that asked for it. */
export const parentLinkSchema = z.object({
  sessionId: z.string(),
  lifecycleId: z.string(),
  workerId: z.string(),
  lifecycle: subagentLifecycleSchema,
  error: z.string().nullable(),
  task: z.string().nullable(),
  /** The cursor up to which its primary conversation has been cut, or 0. */
  trimmedThrough: z.int(),
  /** A hub died while spawning it, and whether a process came of that cannot be told. */
  uncertainStart: z.boolean(),
  terminationConfirmed: z.boolean(),
  /** Set once an attempt to remove it has failed. */
  cleanup: z.object({ attempts: z.int(), retryAt: z.number().nullable(), reason: z.string() }).nullable(),
});
export type ParentLink = Readonly<z.infer<typeof parentLinkSchema>>;
