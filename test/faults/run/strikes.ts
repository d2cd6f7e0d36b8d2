/** Carries out a plan of faults. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/hub.ts';
import { fillDisk, freeDisk } from './disk.ts';
import { sessionOf } from './model.ts';
import { MOMENTS, plan, ROUNDS_IN_A_PASS } from './plan.ts';
import { killIfThere } from './world.ts';

/** How long a round waits for its moment. The first that aims at a moment waits until it comes. */
const PATIENCE_MS = 700;
export const HANG_MS = 180_000;

const GIT = /^\S*git |\/move-\S+\/script /;

export function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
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
    for (const [index, { moment, trap, steps }] of (await plan(seed, kills)).entries()) {
      if (this.kills >= kills && index >= ROUNDS_IN_A_PASS) return;
      await (moment ? this.#await(moment, trap) : this.#awaitAgent());
      await this.play(steps);
      this.#commands = this.world.model.ledger().ran.length;
    }
  }

  async play(steps) {
    for (const [index, { name, pauseMs = 0, ...details }] of steps.entries()) {
      if (index > 0) await sleep(pauseMs);
      else if (pauseMs % 3 === 0) await this.#letGitBegin(pauseMs / 6);
      await this.#steps[name](details);
      if (!this.#isHubUp) this.world.trap.release();
    }
    this.world.trap.release();
    freeDisk();
    await this.#steps.start();
  }

  async #letGitBegin(headStartMs) {
    if (!this.world.trap.holds()) return;
    this.world.trap.release();
    await sleep(headStartMs);
  }

  async #await(moment, trap) {
    const { world, client } = this;
    const isFirst = !this.#met.has(moment);
    const { hasCome, step } = MOMENTS[moment];
    // A held git could keep the moment from ever coming.
    if (step || !isFirst) world.trap.arm(step ?? trap);
    // Work goes on between any two rounds.
    await until(() => world.model.ledger().ran.length > this.#commands, 'any command to run', HANG_MS);
    if (isFirst) await until(() => hasCome(world, client), moment, HANG_MS);
    else await until(() => world.trap.holds() || hasCome(world, client), moment, PATIENCE_MS).catch(() => {});
    this.#met.add(moment);
  }

  /** It is struck in a command, and never before it has worked again. */
  async #awaitAgent() {
    const count = () => this.world.model.ledger().ran.filter(({ task }) => sessionOf(task) === 'agent').length;
    const before = count();
    await until(() => count() > before, 'opencode to run a command', HANG_MS);
  }

  #count(what) {
    if (what === 'opencode' || what === 'everything at once') this.client.hasKilledAgent = true;
    this.kills++;
    this.tally.add('kills');
    this.tally.add(`kills of ${what}`);
  }

  #noteHubKill() {
    const { world, client, tally } = this;
    for (const [name, { hasCome }] of Object.entries(MOMENTS))
      if (hasCome(world, client)) tally.add(`hub kills in ${name}`);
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
    git: ({ victim }) => this.#killOne('git', GIT, victim),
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
      const isFelt = async () =>
        !(await fetch(`${this.world.hub.url}healthz`)).ok ||
        Object.values(client.view).some(({ worker }) => worker?.waitingForSpace) ||
        [...client.refusals].some(([why, at]) => at > since && /space|is full|cannot write/i.test(why));
      fillDisk(spareBytes);
      this.world.trap.release();
      await sleep(100);
      await until(() => fillDisk() ?? isFelt(), 'the full disk to be felt', HANG_MS);
      tally.add('full disks');
    },
  };
}
