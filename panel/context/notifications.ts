import { type Accessor, createEffect, createSignal } from 'solid-js';
import type { HubMirror } from '../hub/context.tsx';
import { createStored, readStored } from '../hub/stored.ts';

export type Notifications = {
  /** Whether an open tab announces approvals. */
  inTab: Accessor<boolean>;
  setInTab: (isOn: boolean) => void;
  /** The hub's id for this browser, while push is on. */
  deviceId: Accessor<string | undefined>;
  setDeviceId: (id: string | undefined) => void;
};

/** Loads a module once it is wanted, and uses it for as long as it is. */
function whileWanted<Module>(
  isWanted: Accessor<unknown>,
  load: () => Promise<Module>,
  use: (module: Module) => void,
): void {
  const [loaded, setLoaded] = createSignal<Module>();
  createEffect(() => {
    const module = loaded();
    if (!isWanted()) return;
    if (module) use(module);
    else load().then((each) => setLoaded(() => each), console.warn);
  });
}

/** This browser's choice of push or, without that, of announcements from an open tab. */
export function createNotifications(hub: HubMirror): Notifications {
  const [wanted, setInTab] = createStored('notifications', false);
  const [deviceId, setDeviceId] = createStored<string | undefined>('device', undefined);
  const inTab = (): boolean => wanted() && 'Notification' in window && Notification.permission === 'granted';
  const loadPush = () => import('../push/push.ts');

  whileWanted(
    () => inTab() && !deviceId(),
    () => import('./in-tab-notifications.ts'),
    (tab) => tab.announceInTab(hub),
  );
  whileWanted(deviceId, loadPush, (push) => push.attendToNotifications(hub));
  if (deviceId()) {
    void loadPush()
      .then(({ refreshPush }) => refreshPush(hub))
      .then(() => setDeviceId(readStored('device')), console.warn);
  }

  return { inTab, setInTab, deviceId, setDeviceId };
}
