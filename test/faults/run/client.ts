/** What a patient client knows of a hub that keeps dying: what it has seen, and what it was promised. */
import { setTimeout as sleep } from 'node:timers/promises';
import { messageFor, numberOf } from './model.ts';

const POLL_MS = 60;

export const deliveryOf = (task) => (numberOf(task) % 3 === 0 ? 'steer' : 'queue');

export class Client {
  /** The sessions as they last were, by id. */
  view = {};
  /** By session: the entries that a subscriber got, and the tasks whose message the hub acknowledged. */
  seen = {};
  sent = {};
  /** The tasks that a person said yes to, and the commits of the landings that were reported. */
  approved = new Set();
  landed = [];
  /** The calls that wait for an answer now, by name. */
  pending = new Set();
  /** Each refusal, and the time when it last came. */
  refusals = new Map();
  violations = [];
  hasKilledAgent = false;
  #subscriber;
  #isClosed = false;

  constructor(hub, ids) {
    this.hub = hub;
    this.#subscriber = hub.connect();
    for (const id of ids) this.follow(id);
    this.keepDoing(async () => {
      const sessions = await this.insist('list', (api) => api.session.list.query());
      this.view = Object.fromEntries(sessions.map((session) => [session.id, session]));
    });
  }

  follow(id) {
    this.seen[id] = [];
    this.#subscriber.session.onEvents.subscribe({ id }, { onData: ({ data }) => this.seen[id].push(...data.entries) });
  }

  /** Repeats a step. The result ends that, once the step under way is done. */
  keepDoing(step) {
    let isWanted = true;
    const loop = (async () => {
      for (let turn = 0; isWanted && !this.#isClosed; await sleep(POLL_MS)) await step(turn++);
    })().catch((error) => this.#isClosed || this.violations.push(`a client failed: ${error.stack}`));
    return () => {
      isWanted = false;
      return loop;
    };
  }

  async waitFor(condition) {
    while (!condition()) await this.#pause();
  }

  /** One try, which gives `null` if it fails. */
  async attempt(name, call) {
    this.pending.add(name);
    try {
      return await call(this.hub.api);
    } catch (error) {
      if (error.data) this.refuse(`${name}: ${error.message}`);
      return null;
    } finally {
      this.pending.delete(name);
    }
  }

  /** Tries until there is an answer. */
  async insist(name, call) {
    for (; ; await this.#pause(3)) {
      const answer = await this.attempt(name, call);
      if (answer) return answer;
    }
  }

  refuse(why) {
    this.refusals.set(why, Date.now());
  }

  /** Sends the session's next task. A send whose answer a kill swallowed is repeated under its id. */
  async send(id) {
    this.sent[id] ??= [];
    const task = `${id}-${this.sent[id].length + 1}`;
    const message = { id, text: messageFor(task), requestId: task, delivery: deliveryOf(task) };
    await this.insist(`send ${id}`, (api) => api.session.send.mutate(message));
    this.sent[id].push(task);
    await this.waitFor(() => this.view[id]?.requests.some(({ requestId }) => requestId === task));
  }

  openIn(id) {
    return this.view[id]?.requests.filter(({ endedAt }) => endedAt === null) ?? [];
  }

  async #pause(polls = 1) {
    if (this.#isClosed) throw new Error('the run is over');
    await sleep(polls * POLL_MS);
  }

  [Symbol.dispose]() {
    this.#isClosed = true;
  }
}
