import { type Accessor, createMemo, createSignal } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import type { HubMirror } from '../hub/context.tsx';
import { describeFailure } from '../hub/failure.ts';
import { toast } from '../ui/Toasts.tsx';

export type Archiver = {
  selected: Accessor<ReadonlySet<Session>>;
  select: (sessions: Session[], isSelected: boolean) => void;
  archive: (sessions: Session[]) => Promise<void>;
  /** Those that were archived last, for as long as that can be undone here. */
  undoable: Accessor<Session[]>;
  undo: () => Promise<void>;
  /** Forgets the selection, and what could be undone. */
  clear: () => void;
};

export function createArchiver(hub: HubMirror): Archiver {
  const [ticked, setTicked] = createSignal<ReadonlySet<Session>>(new Set());
  const [undoable, setUndoable] = createSignal<Session[]>([]);
  const exists = (session: Session): boolean => hub.session(session.id) === session;

  /** Gives those for which it worked. */
  async function setArchived(sessions: Session[], archived: boolean): Promise<Session[]> {
    const results = await Promise.allSettled(
      sessions.map(({ id }) => hub.client.session.update.mutate({ id, archived })),
    );
    const failures = results.filter((result) => result.status === 'rejected');
    const what = `${archived ? 'archive' : 'restore'} ${plural(failures.length, 'task')}`;
    if (failures[0]) toast(`Could not ${what}: ${describeFailure(failures[0].reason)}`, 'failed');
    return sessions.filter((_, index) => results[index]?.status === 'fulfilled');
  }

  function select(sessions: Session[], isSelected: boolean): void {
    const named = new Set(sessions);
    setTicked(isSelected ? named.union(ticked()) : new Set(ticked()).difference(named));
  }

  return {
    selected: createMemo(() => new Set([...ticked()].filter((session) => exists(session) && !session.archived))),
    select,
    async archive(sessions) {
      const archived = await setArchived(sessions, true);
      select(archived, false);
      setUndoable(archived);
    },
    undoable,
    async undo() {
      const sessions = undoable().filter(exists);
      const restored = new Set(await setArchived(sessions, false));
      setUndoable(sessions.filter((session) => !restored.has(session)));
    },
    clear() {
      setTicked(new Set<Session>());
      setUndoable([]);
    },
  };
}
