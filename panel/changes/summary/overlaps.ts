import { type Accessor, createEffect, createMemo, createSignal } from 'solid-js';
import type { Overlap } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createSubscription } from '../../hub/subscription.ts';

const [isVisible, setVisible] = createSignal(!document.hidden);
document.addEventListener('visibilitychange', () => setVisible(!document.hidden));

/** The hub looks at files for as long as it is asked, so it is asked only about open work, and only while that shows. */
export function createOverlaps(session: Session): Accessor<Overlap[]> {
  const { client } = useHub();
  const [overlaps, setOverlaps] = createSignal<Overlap[]>([]);
  const isOpen = createMemo(() => {
    const hasWork = Boolean(session.changes?.files) || session.status === 'working';
    return session.checkout !== null && !session.archived && hasWork;
  });
  createEffect(() => {
    if (!isOpen()) setOverlaps([]);
    else if (isVisible()) createSubscription(client.changes.onOverlaps, { id: session.id }, (now) => setOverlaps(now));
  });
  return overlaps;
}
