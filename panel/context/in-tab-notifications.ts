import { createEffect, onCleanup, untrack } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { revealHidden } from '../../protocol/text.ts';
import type { HubMirror } from '../hub/context.tsx';
import { familyPath } from '../hub/family.ts';
import { navigate, sessionHref } from './route.ts';

/** Announces each new approval while the panel is not in front, for as long as the calling owner lives. */
export function announceInTab(hub: HubMirror): void {
  const known = new Map<string, Notification | undefined>(
    untrack(() => hub.approvals.map(({ id }) => [id, undefined])),
  );

  function announce(approval: Approval): Notification | undefined {
    const { id, sessionId, call } = approval;
    if (document.hasFocus()) return undefined;
    try {
      // The arguments stay out of it: notifications show on locked screens.
      const notification = new Notification(`${familyPath(hub, approval)} needs you`, {
        body: approval.questions ? 'The agent has a question.' : `Approve ${revealHidden(call.name)}?`,
        tag: id,
      });
      notification.onclick = () => {
        window.focus();
        navigate(sessionHref(sessionId));
      };
      return notification;
    } catch {
      // Phones grant the permission but show notifications only from a service worker.
      return undefined;
    }
  }

  createEffect(() => {
    const open = new Set(hub.approvals.map(({ id }) => id));
    for (const [id, notification] of known) {
      if (open.has(id)) continue;
      notification?.close();
      known.delete(id);
    }
    for (const approval of hub.approvals) {
      if (approval.state === 'pending' && !known.has(approval.id)) known.set(approval.id, announce(approval));
    }
  });
  onCleanup(() => {
    for (const notification of known.values()) notification?.close();
  });
}
