/** The checkout on a claim, as seen from inside its pod. */
import { existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../../../../protocol/json.ts';
import { CLAIM_PATH, POD_WORKSPACE } from '../../../../protocol/kubernetes.ts';
import { tryFlock } from '../../../system/libc.ts';
import { replaceFile } from '../../../system/replace-file.ts';
import { CheckpointStore } from '../../checkouts/git/checkpoint-store.ts';
import { GitRunner } from '../../checkouts/git/runner.ts';
import { WorkTree } from '../../checkouts/workspace/work-tree.ts';

const GIT_PATH = `${CLAIM_PATH}/git`;
export const STATE_PATH = `${GIT_PATH}/state.json`;
export const SET_ASIDE_PATH = `${CLAIM_PATH}/set-aside`;
export const LOCK_POLL_MS = 50;

const stateSchema = z.object({
  version: z.literal(1),
  base: z.string(),
  applied: z.string(),
  /** As of the last look or change. */
  commit: z.string(),
  tree: z.string(),
  head: z.string(),
  tips: z.array(z.string()),
});
export type PodState = z.infer<typeof stateSchema>;

/** `history` holds what the hub has sent, and only grows, since both the store and the agent's clone borrow from it. */
export type PodCheckout = { history: CheckpointStore; store: CheckpointStore; files: WorkTree };

/** Holds the lock until this process ends. */
export async function waitForLock(path: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  const file = openSync(path, 'a');
  while (!tryFlock(file)) await Bun.sleep(LOCK_POLL_MS);
}

/** What a killed hub had begun here may still be running, so it waits for that. */
export async function openCheckout(): Promise<PodCheckout> {
  if (!Bun.which('git')) throw new Error('the image has no git; a checkout needs git 2.38 or newer there');
  const git = new GitRunner({ PATH: process.env.PATH ?? '' });
  await Promise.all([git.require(), waitForLock(`${GIT_PATH}/lock`)]);
  const store = new CheckpointStore(git.at(`${GIT_PATH}/store`));
  if (store.exists) store.tidy();
  return {
    history: new CheckpointStore(git.at(`${GIT_PATH}/history`)),
    store,
    files: new WorkTree(POD_WORKSPACE, store),
  };
}

/** `null` until the checkout is whole. */
export function readState(): PodState | null {
  if (!existsSync(STATE_PATH)) return null;
  const { data } = stateSchema.safeParse(parseJson(readFileSync(STATE_PATH, 'utf8')));
  if (!data) throw new Error(`${STATE_PATH} is damaged, or of a newer version than this image`);
  return data;
}

export function writeState(state: PodState): void {
  replaceFile(STATE_PATH, JSON.stringify(state), { synced: true });
}
