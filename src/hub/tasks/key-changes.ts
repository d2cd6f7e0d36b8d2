import type { Keys } from '../config/keys.ts';
import { variablesOf } from '../config/providers.ts';
import type { SessionFiles } from '../config/session-files.ts';
import { keepsConversation } from '../lifecycle/updater.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

export type KeyChangesOptions = { keys: Keys; sessions: Sessions; files: SessionFiles };

/** Keys by variable. An empty value forgets the key. */
export type KeyValues = Record<string, string>;

/** A worker gets its keys when it starts, so a new key outdates those that use the old one. */
export class KeyChanges {
  constructor(private readonly options: KeyChangesOptions) {}

  /** The keys hold from now on, unless `use` fails: then the earlier ones are back. */
  async during<Result>(values: KeyValues | undefined, use: () => Promise<Result>): Promise<Result> {
    const { keys, sessions } = this.options;
    const given = Object.entries(values ?? {});
    if (given.length === 0) return use();
    const before = keys.pick(given.map(([name]) => name));
    const changed = new Map(given.filter(([name, value]) => (before[name] ?? '') !== value));
    const earlierStarts = new Map(sessions.inUse().map((session) => [session, session.record.lifecycleId]));
    let result: Result;
    try {
      for (const [name, value] of changed) keys.set(name, value);
      result = await use();
    } catch (error) {
      for (const name of changed.keys()) keys.set(name, before[name] ?? '');
      throw error;
    }
    for (const [session, lifecycleId] of earlierStarts) {
      if (session.record.lifecycleId === lifecycleId) this.#outdate(session, changed);
    }
    return result;
  }

  store(values: KeyValues): Promise<void> {
    return this.during(values, async () => {});
  }

  #outdate(session: SessionState, changed: Map<string, string>): void {
    const { sessions, files } = this.options;
    const { process, parent, spec } = session.record;
    // A new worker would cost a session that saves nothing its conversation.
    if (!isAlive(process) || parent || !keepsConversation(spec)) return;
    const { lastFailure } = session.progress;
    const lacksKey = lastFailure?.cause === 'key' && !lastFailure.keyName && changed.size > 0;
    // Another agent may not get its conversation back, so it is replaced only over a key that was refused.
    const used = spec.acp
      ? [lastFailure?.keyName ?? '']
      : Object.values(files.savedWorker(session)?.providers ?? {}).flatMap(variablesOf);
    if (!lacksKey && !used.some((name) => changed.has(name))) return;
    sessions.update(session, { process: { ...process, outdated: true } });
  }
}
