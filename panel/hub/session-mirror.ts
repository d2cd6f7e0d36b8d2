import { type Accessor, batch, createMemo, createSignal } from 'solid-js';
import { createStore, reconcile, type SetStoreFunction } from 'solid-js/store';
import type { Session, SessionChange } from '../../protocol/session.ts';

export type SessionMirror = {
  /** Newest first. */
  list: Accessor<Session[]>;
  find: (id: string) => Session | undefined;
  apply: (change: SessionChange) => void;
};

/** A store per session, so that a change costs the same among ten sessions as among thousands. */
export function createSessionMirror(): SessionMirror {
  const stores = new Map<string, [Session, SetStoreFunction<Session>]>();
  const [members, setMembers] = createSignal(stores, { equals: false });

  function apply(change: SessionChange): void {
    const named = new Set(change.sessions.map(({ id }) => id));
    const removed = change.type === 'all' ? [...stores.keys()].filter((id) => !named.has(id)) : change.removed;
    for (const id of removed) if (stores.delete(id)) setMembers(stores);
    for (const session of change.sessions) {
      const [known, update] = stores.get(session.id) ?? [];
      // A session that was deleted and made again under its name is another session, and gets another store.
      if (known?.createdAt === session.createdAt) update?.(reconcile(session));
      else setMembers(stores.set(session.id, createStore(session)));
    }
  }

  return {
    list: createMemo(() =>
      [...members().values()]
        .map(([session]) => session)
        .sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? -1 : 1)),
    ),
    find: (id) => members().get(id)?.[0],
    apply: (change) => batch(() => apply(change)),
  };
}
