/** What the hub knows of the checkout on a claim. It is kept in the session's store, beside the commits that it names. */
import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { replaceFile } from '../../system/replace-file.ts';
import type { Task } from '../checkouts/task.ts';
import { parseRecord } from '../sessions/stored.ts';
import { sightSchema } from './in-pod/wire.ts';

const FILE = 'claim.json';
const contentSchema = z.object({ commit: z.string(), tree: z.string(), head: z.string() });
export type Content = z.infer<typeof contentSchema>;

const agreementSchema = sightSchema.pick({ tips: true, leftOut: true, ignored: true }).extend({
  version: z.literal(1),
  /** The last state that both sides had. What either has changed is counted from it. */
  agreed: contentSchema.nullable(),
  /** Sent to the pod, which says at the next look whether it arrived. */
  offered: contentSchema.extend({ id: z.string() }).nullable(),
  /** Still to be written to the hub's own copy. */
  taking: z.object({ from: z.string(), to: contentSchema }).nullable(),
  /** A pod has worked on the claim, and was not looked at as it stopped. */
  isBehind: z.boolean(),
});
export type Agreement = z.infer<typeof agreementSchema>;

const NONE: Agreement = {
  ...{ version: 1, agreed: null, offered: null, taking: null, isBehind: false },
  ...{ tips: [], leftOut: [], ignored: [] },
};

export function agreementOf({ store, session }: Task): Agreement {
  const path = store.pathOf(FILE);
  if (!existsSync(path)) return NONE;
  return parseRecord(agreementSchema, readFileSync(path, 'utf8'), `${path} of session "${session.id}"`);
}

export function commitsOf({ agreed, offered, tips }: Agreement): string[] {
  return [...new Set([agreed?.commit ?? [], offered?.commit ?? [], tips.map(([, commit]) => commit)].flat())];
}

export function amend(task: Task, change: Partial<Agreement>): void {
  const before = agreementOf(task);
  const after = { ...before, ...change };
  if (!Bun.deepEquals(before, after)) replaceFile(task.store.pathOf(FILE), JSON.stringify(after), { synced: true });
}

/** As `amend`, for a change that names commits. Those get refs first, and the ones that it drops lose theirs. */
export async function amendWithCommits(task: Task, change: Partial<Agreement>): Promise<void> {
  const named = (each: Agreement): Set<string> => new Set([...commitsOf(each), each.taking?.to.commit ?? []].flat());
  const before = agreementOf(task);
  const [old, wanted] = [named(before), named({ ...before, ...change })];
  const update = async (commits: Set<string>, line: (commit: string) => string): Promise<void> => {
    if (commits.size > 0)
      await task.store.git.run(['update-ref', '--stdin'], { input: [...commits].map(line).join('') });
  };
  await update(wanted.difference(old), (commit) => `update refs/claim/${commit} ${commit}\n`);
  amend(task, change);
  await update(old.difference(wanted), (commit) => `delete refs/claim/${commit}\n`);
}
