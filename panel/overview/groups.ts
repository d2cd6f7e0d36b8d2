/** How the overview orders tasks. Within a stage the order is that of creation, so activity moves nothing. */
import type { Session } from '../../protocol/session.ts';
import { sessionState } from '../hub/session-status.ts';

/** Most urgent first. */
export const STAGES = ['needs-you', 'working', 'review', 'done'] as const;
export type Stage = (typeof STAGES)[number];

export const STAGE_LABELS: Record<Stage, string> = {
  'needs-you': 'Needs you',
  working: 'Working',
  review: 'Ready to review',
  done: 'Done',
};

/** `isAsked`: it or a subagent waits for a person. `isUnread`: it has an answer that this browser has not shown. */
export function stageOf(session: Session, { isAsked, isUnread }: { isAsked: boolean; isUnread: boolean }): Stage {
  const state = sessionState(session);
  if (isAsked || ['needs-you', 'failed', 'run-failed', 'unfinished'].includes(state)) return 'needs-you';
  if (state === 'working' || state === 'starting' || state === 'stopping' || session.activeRunId !== null)
    return 'working';
  const hasUnlanded = session.checkout !== null && Boolean(session.changes?.files);
  // Whoever landed it has seen enough, in whichever browser.
  const isLanded = (session.checkout?.landed?.at ?? 0) > (session.requests.at(-1)?.queuedAt ?? 0);
  return hasUnlanded || (isUnread && !isLanded) ? 'review' : 'done';
}

/** `""` for a session that works in a folder of its own. */
export function folderOf({ checkout, spec }: Session): string {
  return checkout?.repository ?? spec.workspace ?? '';
}

export type StagedSession = { session: Session; stage: Stage };

/** By folder and stage: the first try of each task, or its one session. `tries` has the sessions for each of those. */
export type Layout = { folders: Map<string, Map<Stage, Session[]>>; tries: Map<Session, Session[]> };

/** The tries of one task stay together, in the stage of the most urgent. */
export function layOut(newestFirst: StagedSession[]): Layout {
  const layout: Layout = { folders: new Map(), tries: new Map() };
  const tasks = Map.groupBy(newestFirst, ({ session }) => (session.tries ? `tries ${session.tries.id}` : session.id));
  for (const members of tasks.values()) {
    const sessions = members
      .map(({ session }) => session)
      .sort((a, b) => (a.tries?.number ?? 0) - (b.tries?.number ?? 0));
    const stage = STAGES.find((each) => members.some((member) => member.stage === each));
    const [first] = sessions;
    if (!first || !stage) continue;
    const stages = layout.folders.get(folderOf(first)) ?? new Map<Stage, Session[]>();
    const listed = stages.get(stage) ?? [];
    listed.push(first);
    layout.folders.set(folderOf(first), stages.set(stage, listed));
    layout.tries.set(first, sessions);
  }
  return layout;
}
