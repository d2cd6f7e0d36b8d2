import { type Accessor, createEffect, onCleanup, untrack } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { revealHidden } from '../../protocol/text.ts';
import type { HubMirror } from '../hub/context.tsx';
import { familyPath } from '../hub/family.ts';
import { createStored } from '../hub/stored.ts';
import { toast } from '../ui/Toasts.tsx';
import { navigate, sessionHref } from './route.ts';

export type Notifications = { enabled: Accessor<boolean>; toggle: () => Promise<void>; toggleLabel: Accessor<string> };

/** Announces each new approval on the desktop while the panel is not in front, once a person has opted in. */
export function createNotifications(hub: HubMirror): Notifications {
  const [wanted, setWanted] = createStored('notifications', false);
  const supported = 'Notification' in window && isSecureContext;
  const enabled = (): boolean => wanted() && supported && Notification.permission === 'granted';
  const known = new Map<string, Notification | undefined>(hub.approvals.map(({ id }) => [id, undefined]));

  function announce(approval: Approval): Notification | undefined {
    const { id, sessionId, call } = approval;
    if (!untrack(enabled) || document.hasFocus()) return undefined;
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

  return {
    enabled,
    toggleLabel: () => (enabled() ? 'Turn off notifications' : 'Turn on notifications'),
    async toggle() {
      if (enabled()) return setWanted(false);
      if (!supported) return toast('This browser shows notifications only for https or localhost pages.');
      setWanted(false);
      if ((await Notification.requestPermission()) === 'granted') setWanted(true);
      else toast('The browser blocks notifications from this page. Allow them in its site settings.');
    },
  };
}
