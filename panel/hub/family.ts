import type { Approval } from '../../protocol/approvals.ts';
import type { Session } from '../../protocol/session.ts';
import type { HubMirror } from './context.tsx';

/** Who is asking, from the outermost parent down. */
export function familyPath(hub: HubMirror, { family, sessionId }: Approval): string {
  return [...family, sessionId].map(hub.titleOf).join(' › ');
}

/** Whether the approval is this session's own, or one of its descendants'. */
export function concerns(approval: Approval, id: string | undefined): boolean {
  return approval.sessionId === id || approval.family.some((ancestor) => ancestor === id);
}

/**
 * Puts each child under its parent, oldest first, and gives every session its depth. A child whose parent is not in
 * the list stands by itself.
 */
export function nest(newestFirst: readonly Session[]): Map<Session, number> {
  const ids = new Set(newestFirst.map(({ id }) => id));
  const byParent = Map.groupBy(newestFirst, ({ parent }) =>
    parent && ids.has(parent.sessionId) ? parent.sessionId : '',
  );
  const depths = new Map<Session, number>();
  const place = (session: Session, depth: number): void => {
    depths.set(session, depth);
    for (const child of byParent.get(session.id)?.toReversed() ?? []) place(child, depth + 1);
  };
  for (const root of byParent.get('') ?? []) place(root, 0);
  return depths;
}
