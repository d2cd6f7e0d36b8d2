import type { WorkerEvent } from '../../../protocol/events.ts';
import type { Links } from '../link/links.ts';
import { ancestorsOf } from '../sessions/family.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';

/** A call may begin a moment before the hub hears of it. */
const LEAD_MS = 250;
/** The time that a file is stamped with lags by up to this. */
const CLOCK_TICK_MS = 10;
const MAX_SPANS = 10_000;

type Span = { from: number; to: number };
type Actor = { openCalls: number; isWaiting: boolean; current: Span | null };

/**
 * When each session's calls were running, which is how an agent's change to a shared folder is told from anyone
 * else's. What is forgotten, as at a restart, counts as someone else's, so an undo asks.
 */
export class WorkspaceActivity {
  readonly #actors = new WeakMap<SessionState, Actor>();
  /** Subagents count as the session that they work for. */
  readonly #spans = new Map<SessionState, Span[]>();

  constructor(
    private readonly sessions: Sessions,
    links: Links,
  ) {
    links.on('event', (session, event) => this.#observe(session, event));
    sessions.on('changed', (session) => this.#update(session));
    sessions.on('removed', (session) => this.#spans.delete(session));
  }

  /** Tells whether this session's calls, and no other's in the same repository, were running at a time. */
  of(session: SessionState, since: number): (at: number) => boolean {
    const recent = (each: SessionState): Span[] => (this.#spans.get(each) ?? []).filter(({ to }) => to >= since);
    const isRival = (each: SessionState): boolean =>
      each !== session && each.record.tracking?.root === session.record.tracking?.root;
    const [own, others] = [recent(session), [...this.#spans.keys()].filter(isRival).flatMap(recent)];
    const covers = (spans: Span[], at: number): boolean => spans.some(({ from, to }) => from <= at && at <= to);
    return (at) => covers(own, at) && !covers(others, at);
  }

  #observe(session: SessionState, event: WorkerEvent): void {
    if (event.name !== 'tool_calls' && event.name !== 'tool_results' && event.name !== 'run_finished') return;
    const actor = this.#actors.get(session) ?? { openCalls: 0, isWaiting: false, current: null };
    this.#actors.set(session, actor);
    if (event.name === 'tool_calls') actor.openCalls += event.calls.length + event.omitted;
    else if (event.name === 'run_finished') actor.openCalls = 0;
    else actor.openCalls = Math.max(0, actor.openCalls - event.results.length - event.omitted);
    this.#update(session);
  }

  #update(session: SessionState): void {
    const actor = this.#actors.get(session);
    if (!actor) return;
    const { connected, pendingApprovals } = session.live;
    if (!connected) actor.openCalls = 0;
    const hasWaited = actor.isWaiting;
    actor.isWaiting = pendingApprovals > 0;
    const isActive = actor.openCalls > 0 && pendingApprovals === 0;
    if (!isActive && actor.current) {
      actor.current.to = Date.now() + 1;
      actor.current = null;
    }
    if (!isActive || actor.current) return;
    const [root = session] = ancestorsOf(this.sessions, session);
    if (!root.record.tracking || root.record.checkout) return;
    const spans = this.#spans.get(root) ?? [];
    // What follows a wait for a person cannot begin before the hub's own answer.
    const lead = hasWaited ? CLOCK_TICK_MS : LEAD_MS;
    actor.current = { from: Date.now() - lead, to: Number.POSITIVE_INFINITY };
    this.#spans.set(root, spans);
    if (spans.push(actor.current) > MAX_SPANS) spans.shift();
  }
}
