import { errorMessage } from '../../../protocol/text.ts';
import type { Comparison, Discarded, TriesSummary, TryLandResult } from '../../../protocol/tries.ts';
import { HubError } from '../../system/errors.ts';
import { Signal } from '../../system/signal.ts';
import type { LandRequest } from '../landing/landing.ts';
import type { Lifecycle } from '../lifecycle/lifecycle.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { discardSession, membersOf } from './members.ts';
import { summaryOf, tryView, type ViewSources } from './view.ts';

const WATCH_INTERVAL_MS = 200;

export type TriesOptions = ViewSources & { sessions: Sessions; lifecycle: Lifecycle };

/** Compares the tries of a task, and lands or discards them. */
export class Tries {
  /** The tasks whose tries are being checked, and those of which one is landing. */
  readonly #checking = new Map<string, AbortController>();
  readonly #landing = new Set<string>();

  constructor(private readonly options: TriesOptions) {}

  /** Newest first. */
  list(): TriesSummary[] {
    const tried = this.options.sessions.where(({ tries }) => tries !== null);
    const groups = Map.groupBy(tried, ({ record }) => record.tries?.id);
    return [...groups].flatMap(([id, members]) => (id === undefined ? [] : summaryOf(id, members))).reverse();
  }

  compare(id: string): Promise<Comparison> {
    return this.#compare(id, this.#members(id));
  }

  /** The comparison now and whenever it has changed; `null` while no try exists. */
  async *watch(id: string, signal: AbortSignal): AsyncGenerator<Comparison | null> {
    const { sessions, landings } = this.options;
    const changed = new Signal();
    const onSession = ({ record }: SessionState): void => {
      if (record.tries?.id === id) changed.notify();
    };
    using listening = new DisposableStack();
    listening.defer(landings.changed.listen(() => changed.notify()));
    sessions.on('changed', onSession).on('removed', onSession);
    listening.defer(() => void sessions.off('changed', onSession).off('removed', onSession));
    let sent: Comparison | null | undefined;
    for await (const _ of changed.watch(signal)) {
      const members = membersOf(sessions, id);
      const comparison = members.length > 0 ? await this.#compare(id, members) : null;
      if (!Bun.deepEquals(comparison, sent)) yield comparison;
      sent = comparison;
      await Bun.sleep(WATCH_INTERVAL_MS);
    }
  }

  /**
   * Checks each try that has changes and is idle. They take turns, so that a person is asked about the project's
   * command once, and no check finds its port or its processor taken by another.
   */
  async check(id: string, command: string | undefined): Promise<Comparison> {
    const { landings } = this.options;
    const members = this.#members(id);
    if (this.#checking.has(id)) throw new HubError('session_busy', `the tries of "${id}" are already being checked`);
    const ended = new AbortController();
    this.#checking.set(id, ended);
    try {
      for (const session of members) {
        if (ended.signal.aborted) break;
        if (session.record.deleting || !landings.isIdle(session) || !session.record.tracking?.summary?.files) continue;
        if ((await landings.check(session, command)) === 'refused') break;
      }
    } finally {
      this.#checking.delete(id);
    }
    return this.compare(id);
  }

  /** The other tries go only once this one has landed. */
  async land(id: string, sessionId: string, request: LandRequest & { keepOthers?: boolean }): Promise<TryLandResult> {
    const chosen = this.#member(id, sessionId);
    if (this.#landing.has(id)) throw new HubError('session_busy', `a try of "${id}" is landing; wait for it to end`);
    this.#landing.add(id);
    try {
      const result = await this.options.landings.land(chosen, request);
      const discards = result.status === 'landed' && !request.keepOthers;
      return { ...result, ...(discards ? await this.discard(id, sessionId) : { discarded: [], kept: [] }) };
    } finally {
      this.#landing.delete(id);
    }
  }

  /** Deletes every try but `keep`. One that fails does not stop the others. */
  async discard(id: string, keep?: string): Promise<Discarded> {
    const spared = keep === undefined ? undefined : this.#member(id, keep);
    const result: Discarded = { discarded: [], kept: [] };
    this.#checking.get(id)?.abort();
    for (const session of this.#members(id).filter((each) => each !== spared)) {
      await discardSession(this.options.lifecycle, session).then(
        () => result.discarded.push(session.id),
        (error: unknown) => result.kept.push({ sessionId: session.id, error: errorMessage(error) }),
      );
    }
    return result;
  }

  async #compare(id: string, members: SessionState[]): Promise<Comparison> {
    const tries = await Promise.all(members.map((session) => tryView(this.options, session)));
    return { ...summaryOf(id, members), base: members[0]?.record.checkout?.base ?? '', tries };
  }

  #members(id: string): SessionState[] {
    const members = membersOf(this.options.sessions, id);
    if (members.length === 0) throw new HubError('not_found', `there are no tries called "${id}"`);
    return members;
  }

  #member(id: string, sessionId: string): SessionState {
    const members = this.#members(id);
    const found = members.find((session) => session.id === sessionId);
    if (found) return found;
    const known = members.map((session) => session.id).join(', ');
    throw new HubError('not_found', `"${sessionId}" is none of the tries of "${id}", which are: ${known}`);
  }
}
