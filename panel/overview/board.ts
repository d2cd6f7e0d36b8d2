import { type Accessor, batch, createContext, createMemo, createSignal, mapArray, useContext } from 'solid-js';
import { createStore, reconcile } from 'solid-js/store';
import type { Approval } from '../../protocol/approvals.ts';
import type { Session } from '../../protocol/session.ts';
import type { TaskActivity } from '../../protocol/tasks.ts';
import { usePanel } from '../context/panel.ts';
import { createSubscription } from '../hub/subscription.ts';
import { createClock } from '../ui/time.ts';
import { type Archiver, createArchiver } from './archiver.ts';
import { type Layout, layOut, stageOf } from './groups.ts';

/** What the overview's parts share. */
export type Board = {
  layout: Accessor<Layout>;
  activityOf: (session: Session) => TaskActivity | undefined;
  /** Its own and its subagents', oldest first. */
  promptsOf: (session: Session) => Approval[];
  now: Accessor<number>;
  /** Rises whenever something on the page may have moved. */
  shifts: Accessor<number>;
  noteShift: () => void;
  archiver: Archiver;
};

export function createBoard(): Board {
  const { hub, unread } = usePanel();
  const [activities, setActivities] = createStore<Record<string, TaskActivity>>({});
  // An id such as "constructor" must not be taken for a property of every object.
  const keyOf = (id: string): string => `task ${id}`;
  createSubscription(hub.client.task.onActivity, undefined, (news) =>
    batch(() => {
      for (const activity of news) setActivities(keyOf(activity.id), reconcile(activity));
    }),
  );

  const prompts = createMemo(() => Map.groupBy(hub.approvals, ({ family, sessionId }) => family[0] ?? sessionId));
  // A memo each, so that the layout is worked out again only when a task changes its stage.
  const staged = mapArray(
    () => hub.sessions.filter(({ parent }) => !parent),
    (session) => ({
      session,
      stage: createMemo(() => {
        const isAsked = prompts().has(session.id);
        return session.archived && !isAsked ? null : stageOf(session, { isAsked, isUnread: unread.has(session) });
      }),
    }),
  );
  const layout = createMemo(() =>
    layOut(
      staged().flatMap(({ session, stage: read }) => {
        const stage = read();
        return stage ? [{ session, stage }] : [];
      }),
    ),
  );
  const [shifts, setShifts] = createSignal(0);

  return {
    layout,
    activityOf: ({ id }) => activities[keyOf(id)],
    promptsOf: ({ id }) => prompts().get(id) ?? [],
    now: createClock(15_000),
    shifts,
    noteShift: () => void setShifts((count) => count + 1),
    archiver: createArchiver(hub),
  };
}

export const BoardContext = createContext<Board>();

export function useBoard(): Board {
  const board = useContext(BoardContext);
  if (!board) throw new Error('useBoard needs an overview above it');
  return board;
}
