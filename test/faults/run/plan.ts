/** What to strike, in which order, and in the middle of what. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';

/** The hub stays dead until `start`, and the disk full until the end of the round. */
const ROUNDS = [
  ['hub'],
  ['worker', 'worker'],
  ['worker', 'hub'],
  ['hub', 'worker'],
  ['cut', 'hub', 'worker', 'worker'],
  ['freeze', 'worker', 'hub'],
  ['hub', 'start', 'hub'],
  ['hubWithGit', 'worker'],
  ['git', 'worker', 'hubWithGit'],
  ['git', 'worker', 'cut', 'worker'],
  ['fill', 'worker', 'hub', 'start'],
  ['fill', 'worker'],
];
/** These cost a start of opencode, which takes seconds, so one ends each pass. `all` takes git and commands along. */
const COSTLY_ROUNDS = [['agent'], ['all'], ['agentWorker', 'hub'], ['fill', 'all', 'start'], ['hub', 'agentWorker']];
export const ROUNDS_IN_A_PASS = ROUNDS.length + 1;

const isCalling = (name) => (_, client) => [...client.pending].some((each) => each.startsWith(name));
const someSession = (condition) => (_, client) => Object.values(client.view).some(condition);
const heldAt = (step) => ({ step, hasCome: ({ trap }) => trap.holds() === step });

/** `step` is where git is held until the blow. */
export const MOMENTS = {
  'a run': { hasCome: someSession(({ status }) => status === 'working') },
  'an open approval': { hasCome: someSession(({ pendingApprovals }) => pendingApprovals > 0) },
  "a worker's start": { hasCome: someSession(({ status }) => status === 'starting') },
  'a restore': { hasCome: isCalling('restore') },
  'a landing': { hasCome: isCalling('land') },
  'the move of the branch': {
    step: 'userFiles',
    hasCome: ({ repo }) => existsSync(join(repo.path, '.git/index.lock')),
  },
  'the writing of a checkout': heldAt('checkout'),
  'a checkpoint': heldAt('checkpoint'),
};

/** A round with no `moment` is a costly one. Its `trap` is a rare moment that it takes instead, if that comes first. */
export async function plan(seed, passes) {
  const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });
  const several = (item) => fc.array(item, { minLength: 50, maxLength: 50 });
  const pass = fc.record({
    order: shuffled(ROUNDS),
    moments: shuffled(Object.keys(MOMENTS)),
    traps: several(fc.constantFrom('branch', 'userFiles', 'checkout')),
    details: several(fc.record({ victim: fc.nat(999), pauseMs: fc.nat(120), spareBytes: fc.nat(50_000) })),
  });
  const sampled = await fc.sample(pass, { seed, numRuns: passes, unbiased: true });
  return sampled.flatMap(({ order, moments, traps, details }, index) =>
    [...order, COSTLY_ROUNDS[(seed + index) % COSTLY_ROUNDS.length]].map((names, place) => ({
      moment: place < order.length ? moments[place % moments.length] : null,
      trap: traps[place],
      steps: names.map((name) => ({ name, ...details.pop() })),
    })),
  );
}
