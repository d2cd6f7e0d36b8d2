import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { parentOf } from '../sessions/family.ts';
import type { ParentLink } from '../sessions/parent-link.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Write } from '../store/writer.ts';

export type Child = SessionState & { record: { parent: ParentLink } };

export function isChild(session: SessionState): session is Child {
  return session.record.parent !== null;
}

export function isEnding({ record }: Child): boolean {
  return !['preparing', 'starting', 'ready'].includes(record.parent.lifecycle);
}

/** The family tree. A child is live, and holds quota, until it is proven dead and its folder is deleted. */
export class Children {
  readonly #all: Set<Child>;
  /** By their parent's id. Only a deletion looks at them. */
  readonly #stopped = new Map<string, Set<Child>>();

  constructor(private readonly sessions: Sessions) {
    this.#all = new Set(sessions.subagents().filter(isChild));
    for (const child of sessions.stoppedSubagents().filter(isChild)) this.#shelve(child);
    sessions.on('added', (session) => isChild(session) && this.#all.add(session));
    sessions.on('retired', (session) => isChild(session) && this.#shelve(session));
    sessions.on('removed', (session) => {
      this.#stopped.delete(session.id);
      if (isChild(session)) this.#stopped.get(session.record.parent.sessionId)?.delete(session);
    });
  }

  /** The live ones, as are those of `of` and `descendantsOf`. */
  all(): Child[] {
    return [...this.#all];
  }

  parentOf(child: Child): SessionState | undefined {
    return parentOf(this.sessions, child);
  }

  of(parent: SessionState): Child[] {
    return this.all().filter((child) => this.parentOf(child) === parent);
  }

  /** Every child comes after its own descendants. */
  descendantsOf(session: SessionState): Child[] {
    return this.of(session).flatMap((child) => [...this.descendantsOf(child), child]);
  }

  stoppedOf(parent: SessionState): Child[] {
    return [...(this.#stopped.get(parent.id) ?? [])].filter((child) => this.parentOf(child) === parent);
  }

  /** Stored with the next group commit. */
  update(child: Child, change: Partial<ParentLink>): void {
    if (isStoppedSubagent(child.record)) return;
    this.sessions.update(child, { parent: { ...child.record.parent, ...change } });
  }

  /** Stored now, with any other writes given. If that fails it throws, and nothing changes. */
  commit(child: Child, change: Partial<ParentLink>, ...others: Write[]): void {
    this.sessions.commit(child, { parent: { ...child.record.parent, ...change } }, ...others);
  }

  #shelve(child: Child): void {
    const { sessionId } = child.record.parent;
    this.#all.delete(child);
    this.#stopped.set(sessionId, (this.#stopped.get(sessionId) ?? new Set()).add(child));
  }
}
