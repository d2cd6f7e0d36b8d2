import { type Accessor, createEffect, createResource, onCleanup, untrack } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { revealHidden } from '../../protocol/text.ts';
import type { HubMirror } from '../hub/context.tsx';
import { familyPath } from '../hub/family.ts';
import { createStored, readStored } from '../hub/stored.ts';
import { navigate, sessionHref } from './route.ts';

export type Notifications = {
  /** Whether an open tab announces approvals. */
  inTab: Accessor<boolean>;
  setInTab: (isOn: boolean) => void;
  /** The hub's id for this browser, while push is on. */
  deviceId: Accessor<string | undefined>;
  setDeviceId: (id: string | undefined) => void;
};

/** Without push, announces each new approval while the panel is not in front, once a person has opted in. */
export function createNotifications(hub: HubMirror): Notifications {
  const [wanted, setInTab] = createStored('notifications', false);
  const [deviceId, setDeviceId] = createStored<string | undefined>('device', undefined);
  const inTab = (): boolean => wanted() && 'Notification' in window && Notification.permission === 'granted';
  const enabled = (): boolean => inTab() && !deviceId();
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

  const [push] = createResource(deviceId, () => import('../push/push.ts').catch(() => undefined));
  createEffect(() => push()?.attendToNotifications(hub));
  if (deviceId()) {
    void import('../push/push.ts')
      .then(({ refreshPush }) => refreshPush(hub))
      .then(() => setDeviceId(readStored('device')), console.warn);
  }

  return { inTab, setInTab, deviceId, setDeviceId };
}
