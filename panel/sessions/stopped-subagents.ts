import { type Accessor, createMemo, createSignal } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { isStoppedSubagent } from '../../protocol/subagents.ts';
import { usePanel } from '../context/panel.ts';

export type StoppedSubagents = {
  /** Those of the family whose page is open. */
  count: Accessor<number>;
  isInFamily: (session: Session) => boolean;
  isExpanded: Accessor<boolean>;
  toggle: () => void;
  isFoldedAway: (session: Session) => boolean;
};

/** The list offers stopped subagents only for the family that is open, and shows only the open one unasked. */
export function createStoppedSubagents(): StoppedSubagents {
  const { hub, route } = usePanel();

  /** The session, and then its ancestors. */
  function lineOf(session: Session | undefined): Session[] {
    if (!session) return [];
    return [session, ...lineOf(session.parent ? hub.session(session.parent.sessionId) : undefined)];
  }

  const openLine = createMemo(() => (route().page === 's' ? lineOf(hub.session(route().path[0] ?? '')) : []));
  const root = createMemo(() => openLine().at(-1));
  const [expandedRoot, setExpandedRoot] = createSignal<Session>();
  const isExpanded = createMemo(() => root() !== undefined && expandedRoot() === root());
  const isInFamily = (session: Session): boolean => lineOf(session).at(-1) === root();
  return {
    count: createMemo(() => hub.sessions.filter((each) => isStoppedSubagent(each) && isInFamily(each)).length),
    isInFamily,
    isExpanded,
    toggle: () => void setExpandedRoot(isExpanded() ? undefined : root()),
    isFoldedAway: (session) =>
      isStoppedSubagent(session) && !openLine().includes(session) && !(isExpanded() && isInFamily(session)),
  };
}
