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

/** The family tree. A child is in it, and holds quota, until its folder and row are deleted. */
export class Children {
  readonly #all: Set<Child>;

  constructor(private readonly sessions: Sessions) {
    this.#all = new Set(sessions.all().filter(isChild));
    sessions.on('changed', (session) => isChild(session) && this.#all.add(session));
    sessions.on('removed', (session) => isChild(session) && this.#all.delete(session));
  }

  all(): Child[] {
    return [...this.#all];
  }

  /** A parent is always older than its child, so no record can make a cycle. */
  parentOf(child: Child): SessionState | undefined {
    const parent = this.sessions.find(child.record.parent.sessionId);
    return parent && parent.key < child.key ? parent : undefined;
  }

  of(parent: SessionState): Child[] {
    return this.all().filter((child) => this.parentOf(child) === parent);
  }

  /** Every child comes after its own descendants. */
  descendantsOf(session: SessionState): Child[] {
    return this.of(session).flatMap((child) => [...this.descendantsOf(child), child]);
  }

  rootOf(session: SessionState): SessionState {
    const parent = isChild(session) ? this.parentOf(session) : undefined;
    return parent ? this.rootOf(parent) : session;
  }

  /** 0 for an ordinary session. */
  depthOf(session: SessionState | undefined): number {
    return session && isChild(session) ? 1 + this.depthOf(this.parentOf(session)) : 0;
  }

  /** Stored with the next group commit. */
  update(child: Child, change: Partial<ParentLink>): void {
    if (!child.deleted) this.sessions.update(child, { parent: { ...child.record.parent, ...change } });
  }

  /** Stored now, with any other writes given. If that fails it throws, and nothing changes. */
  commit(child: Child, change: Partial<ParentLink>, ...others: Write[]): void {
    this.sessions.commit(child, { parent: { ...child.record.parent, ...change } }, ...others);
  }
}
