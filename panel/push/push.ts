/** This browser's push subscription. */
import { createEffect, onCleanup } from 'solid-js';
import { approvalTag } from '../../protocol/notifications.ts';
import type { HubMirror } from '../hub/context.tsx';
import { writeStored } from '../hub/stored.ts';
import { callHub, dropRegistration, type PushChoices, readRegistration, register } from './registration.ts';

/** Safari on an iPhone or iPad has push only for an app on the Home Screen. */
export function mustBeInstalled(): boolean {
  return isSecureContext && !('PushManager' in window) && 'standalone' in navigator;
}

export function whyNoPush(): string | false {
  if (!isSecureContext) return 'Push needs HTTPS. Put an HTTPS proxy in front of the hub, and open the panel there.';
  if (mustBeInstalled()) return 'Choose Share, then Add to Home Screen, and turn push on in that app.';
  return !('PushManager' in window && 'serviceWorker' in navigator) && 'This browser has no push.';
}

async function subscribe(hub: HubMirror): Promise<PushSubscription> {
  const { publicKey } = await hub.client.push.key.query();
  await navigator.serviceWorker.register('sw.js');
  const { pushManager } = await navigator.serviceWorker.ready;
  const options = { userVisibleOnly: true, applicationServerKey: publicKey };
  return pushManager.subscribe(options).catch(async (error: unknown) => {
    // One that was made for an earlier hub at this address stands in the way.
    if (await (await pushManager.getSubscription())?.unsubscribe()) return pushManager.subscribe(options);
    throw new Error('the browser could not reach its push service, or has push turned off', { cause: error });
  });
}

/** Also stores new choices. Call it straight from a click: Safari asks for the permission only then. */
export async function turnOnPush(hub: HubMirror, choices: PushChoices): Promise<string> {
  if ((await Notification.requestPermission()) !== 'granted') {
    throw new Error('the browser blocks notifications from this page. Allow them in its site settings.');
  }
  const id = await register(hub.token, await subscribe(hub), choices);
  writeStored('device', id);
  return id;
}

/** Leaves nothing behind: no token, no subscription and no notification. It needs no hub. */
export async function turnOffPush(): Promise<void> {
  const known = await readRegistration();
  writeStored('device', undefined);
  await dropRegistration();
  const worker = await navigator.serviceWorker.getRegistration('.');
  for (const notification of (await worker?.getNotifications()) ?? []) notification.close();
  await (await worker?.pushManager.getSubscription())?.unsubscribe();
  if (known) await callHub(known.token, 'push.unsubscribe', { id: known.id }).catch(() => {});
}

/** Follows a new token or a new push address, and a removal by an admin. */
export async function refreshPush(hub: HubMirror): Promise<void> {
  const known = await readRegistration();
  if (!known || Notification.permission !== 'granted') return turnOffPush();
  const subscription = await subscribe(hub);
  if (known.token !== hub.token || known.endpoint !== subscription.endpoint) {
    writeStored('device', await register(hub.token, subscription, known.choices));
  } else if ((await hub.client.push.list.query()).some(({ id }) => id === known.id)) writeStored('device', known.id);
  else await turnOffPush();
}

/** While a page is open: a tapped notification leads it, and those of answered approvals go at once. */
export function attendToNotifications(hub: HubMirror): void {
  const { serviceWorker } = navigator;
  serviceWorker.onmessage = ({ data }) => location.assign(data.href);
  onCleanup(() => {
    serviceWorker.onmessage = null;
  });
  let wereOpen: string[] = [];
  createEffect(() => {
    const open = hub.approvals.map(({ id }) => approvalTag(id));
    // One that this page has not heard of yet may be newer than its list.
    const answered = wereOpen.filter((tag) => !open.includes(tag));
    wereOpen = open;
    if (answered.length === 0) return;
    void serviceWorker.ready.then(async (worker) => {
      for (const each of await worker.getNotifications()) if (answered.includes(each.tag)) each.close();
    });
  });
}
