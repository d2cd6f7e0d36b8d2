/** The faults: a seeded plan of what to strike, in which order, and in the middle of what. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { until } from '../../support/hub.ts';
import { fillDisk, freeDisk } from './disk.ts';
import { sessionOf } from './model.ts';
import { killIfThere } from './world.ts';

/** How long a round waits for its moment. The first that aims at a moment waits until it comes. */
const PATIENCE_MS = 700;
export const HANG_MS = 180_000;

/** The hub stays dead until `start`, or the end of the round. `all` takes git, commands and the agent along. */
const ROUNDS = [
  ['hub'],
  ['worker', 'worker'],
  ['worker', 'hub'],
  ['hub', 'worker'],
  ['cut', 'hub', 'worker', 'worker'],
  ['freeze', 'worker', 'hub'],
  ['hub', 'start', 'hub'],
  ['hubWithGit'],
  ['git', 'worker', 'hubWithGit'],
  ['worker', 'cut', 'worker'],
  ['fill', 'worker', 'hub', 'start'],
];
/** These cost a start of opencode, which takes seconds, so one ends each pass through the others. */
const COSTLY_ROUNDS = [['all'], ['agent'], ['agentWorker', 'hub'], ['fill', 'all', 'start'], ['hub', 'agentWorker']];

const isCalling = (name) => (_, client) => [...client.pending].some((each) => each.startsWith(name));
const someSession = (condition) => (_, client) => Object.values(client.view).some(condition);
const MOMENTS = {
  'a run': someSession(({ status }) => status === 'working'),
  'an open approval': someSession(({ pendingApprovals }) => pendingApprovals > 0),
  "a worker's start": someSession(({ status }) => status === 'starting'),
  'a restore': isCalling('restore'),
  'a landing': isCalling('land'),
  'the move of the branch': ({ repo }) => existsSync(join(repo.path, '.git/index.lock')),
  'the making of a checkout': someSession(({ checkout }) => checkout?.state === 'preparing'),
};

const GIT = /^\S*git |\/move-\S+\/script /;

function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
}

async function plan(seed, passes) {
  const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });
  const details = fc.record({ victim: fc.nat(999), pauseMs: fc.nat(120), spareBytes: fc.nat(100_000) });
  const pass = fc.record({
    order: shuffled(ROUNDS),
    moments: shuffled(Object.keys(MOMENTS)),
    details: fc.array(details, { minLength: 50, maxLength: 50 }),
  });
  const sampled = await fc.sample(pass, { seed, numRuns: passes, unbiased: true });
  return sampled.flatMap(({ order, moments, details }, index) =>
    [...order, null].map((steps, place) => ({
      moment: steps ? moments[place % moments.length] : null,
      steps: (steps ?? COSTLY_ROUNDS[(seed + index) % COSTLY_ROUNDS.length]).map((name) => ({
        name,
        ...details.pop(),
      })),
    })),
  );
}

export class Striker {
  kills = 0;
  #isHubUp = true;
  #met = new Set();
  #commands = 0;

  constructor(world, client, tally) {
    Object.assign(this, { world, client, tally });
  }

  /** Goes on until there have been that many kills, and every kind of round. */
  async strike(seed, kills) {
    for (const [index, { moment, steps }] of (await plan(seed, kills)).entries()) {
      if (this.kills >= kills && index > ROUNDS.length) return;
      await (moment ? this.#await(moment) : this.#awaitAgent());
      await this.play(steps);
      this.#commands = this.world.model.ledger().ran.length;
    }
  }

  async play(steps) {
    for (const [index, { name, pauseMs = 0, ...details }] of steps.entries()) {
      if (index > 0) await sleep(pauseMs);
      await this.#steps[name](details);
    }
    freeDisk();
    await this.#steps.start();
  }

  async #await(moment) {
    const { world, client } = this;
    // Work goes on between any two rounds.
    await until(() => world.model.ledger().ran.length > this.#commands, 'any command to run', HANG_MS);
    const hasCome = () => MOMENTS[moment](world, client);
    if (this.#met.has(moment)) return until(hasCome, moment, PATIENCE_MS).catch(() => {});
    await until(hasCome, moment, HANG_MS);
    this.#met.add(moment);
  }

  /** It is struck in a command, and never before it has worked again. */
  async #awaitAgent() {
    const count = () => this.world.model.ledger().ran.filter(({ task }) => sessionOf(task) === 'agent').length;
    const before = count();
    await until(() => count() > before, 'opencode to run a command', HANG_MS);
  }

  #count(what) {
    this.kills++;
    this.tally.add('kills');
    this.tally.add(`kills of ${what}`);
  }

  #noteHubKill() {
    const { world, client, tally } = this;
    for (const [name, holds] of Object.entries(MOMENTS)) if (holds(world, client)) tally.add(`hub kills in ${name}`);
    this.#isHubUp = false;
  }

  #running(pattern) {
    return this.world.processes().filter((pid) => pattern.test(commandLineOf(pid)));
  }

  #killOne(what, pattern, victim) {
    const pids = this.#running(pattern);
    if (pids.length > 0 && killIfThere(pids[victim % pids.length])) this.#count(what);
  }

  #steps = {
    hub: async () => {
      this.#noteHubKill();
      await this.world.hub.kill();
      this.#count('the hub');
    },
    start: async () => {
      if (!this.#isHubUp) await this.world.hub.start();
      this.#isHubUp = true;
    },
    worker: ({ victim }) => this.#killOne('a worker', /^\S+ worker .*--session (?!agent)/, victim),
    agentWorker: () => this.#killOne("opencode's worker", /^\S+ worker .*--session agent/, 0),
    agent: () => this.#killOne('opencode', /^\S*opencode\S* acp/, 0),
    git: ({ victim }) => this.#killOne("the hub's git", GIT, victim),
    hubWithGit: async () => {
      const ending = this.#steps.hub();
      if (this.#running(GIT).filter(killIfThere).length > 0) this.tally.add('hub kills that took git along');
      await ending;
    },
    all: async () => {
      this.#noteHubKill();
      await until(() => this.world.processes().filter(killIfThere).length === 0, 'every process to end');
      await this.world.hub.process.exited;
      this.#count('everything at once');
    },
    cut: () => {
      this.world.network.cut();
      this.tally.add('broken links');
    },
    freeze: () => {
      this.world.network.freeze();
      this.tally.add('broken links');
    },
    /** The last of the space goes in the middle of whatever writes next. */
    fill: async ({ spareBytes }) => {
      const { client, tally } = this;
      const since = Date.now();
      const isFelt = () =>
        Object.values(client.view).some(({ worker }) => worker?.waitingForSpace) ||
        [...client.refusals].some(([why, at]) => at > since && /space|is full|cannot write/i.test(why));
      fillDisk(spareBytes);
      await sleep(100);
      await until(() => fillDisk() ?? isFelt(), 'the full disk to be felt', HANG_MS);
      tally.add('full disks');
    },
  };
}
