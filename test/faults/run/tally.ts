/** Counts what a run did, so that one which did nothing cannot pass. */
import { deliveryOf } from './client.ts';
import { sessionOf, taskOfCall } from './model.ts';

export class Tally {
  counts = {};

  add(name, count = 1) {
    this.counts[name] = (this.counts[name] ?? 0) + count;
  }

  toString() {
    const rows = Object.entries(this.counts).sort(([a], [b]) => a.localeCompare(b));
    return rows.map(([name, count]) => `${String(count).padStart(8)}  ${name}`).join('\n');
  }
}

/** How much there has been of each kind of work. None may be 0. */
export function workDone({ model }, { seen, sent }) {
  const entries = Object.values(seen).flat();
  const count = (condition) => entries.filter(condition).length;
  const { ran } = model.ledger();
  const isNotice = (entry, code) => entry.kind === 'notice' && entry.code === code;
  return {
    'entries seen': entries.length,
    'messages queued': Object.values(sent)
      .flat()
      .filter((task) => deliveryOf(task) === 'queue').length,
    'messages steered into a run': count(({ kind, steered }) => kind === 'input' && steered),
    'sleeps of an idle worker': seen.sleepy.filter(({ state, automatic }) => state === 'stopped' && automatic).length,
    'commands with full access': ran.filter(({ access }) => access === 'full').length,
    'commands confined': ran.filter(({ access }) => access === 'confined').length,
    'commands of opencode': ran.filter(({ task }) => sessionOf(task) === 'agent').length,
    'commands denied': count(({ decision, call }) => decision === 'denied' && taskOfCall(call)),
    restores: count((entry) => isNotice(entry, 'restore') && /^Restored [1-9]/.test(entry.message)),
    landings: count((entry) => isNotice(entry, 'landing') && /^Landed/.test(entry.message)),
  };
}
