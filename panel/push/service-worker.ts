/** Shows pushes and carries out their buttons while no page is open. It handles no fetch, and caches nothing. */
import type { PushMessage } from '../../protocol/notifications.ts';
import { errorMessage } from '../../protocol/text.ts';
import { callHub, readRegistration, register } from './registration.ts';

type Extendable = { waitUntil(work: Promise<unknown>): void };
type Page = { url: string; focus(): Promise<unknown>; postMessage(message: unknown): void };
type Events = {
  install: Extendable;
  push: Extendable & { data: { json(): PushMessage } | null };
  notificationclick: Extendable & { notification: Notification; action: string };
  pushsubscriptionchange: Extendable & Record<'oldSubscription' | 'newSubscription', PushSubscription | null>;
};

/** The project is compiled with a page's types, which cannot be mixed with a worker's. */
declare const self: {
  registration: ServiceWorkerRegistration;
  skipWaiting(): Promise<void>;
  clients: {
    matchAll(options: { type: 'window'; includeUncontrolled: true }): Promise<Page[]>;
    openWindow(url: string): Promise<unknown>;
  };
  addEventListener<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): void;
};

type Target = { href: string; approvalId?: string };

const { registration } = self;
const LABELS = { approved: 'Approve', denied: 'Deny' };
const PICTURES = { icon: 'icon-192.png', badge: 'badge.png' };

async function show(message: PushMessage): Promise<void> {
  const { tag } = message;
  if (message.event === 'answered') {
    // Safari ends a subscription whose pushes show nothing, so this shows one, without a sound, and closes it.
    await registration.showNotification('Answered', { tag, silent: true, ...PICTURES });
    for (const notification of await registration.getNotifications({ tag })) notification.close();
    return;
  }
  const { title, body, href, approvalId, at, buttons } = message;
  const options = {
    ...{ tag, body, timestamp: at, ...PICTURES },
    data: { href, approvalId } satisfies Target,
    actions: buttons.map((action) => ({ action, title: LABELS[action] })),
    requireInteraction: approvalId !== undefined,
    renotify: approvalId === undefined,
  };
  await registration.showNotification(title, options);
}

async function open({ href }: Target): Promise<void> {
  const pages = await self.clients.matchAll({ type: 'window', includeUncontrolled: true });
  const page = pages.find(({ url }) => url.replace(/[?#].*/, '') === registration.scope);
  if (!page) return void (await self.clients.openWindow(registration.scope + href));
  page.postMessage({ href });
  await page.focus();
}

async function decide({ tag, data }: Notification, decision: string): Promise<void> {
  try {
    const { token = '' } = (await readRegistration()) ?? {};
    await callHub(token, 'approval.decide', { id: data.approvalId, decision });
  } catch (error) {
    const title = `Could not ${decision === 'approved' ? 'approve' : 'deny'}`;
    const why = error instanceof TypeError ? 'the hub is out of reach' : errorMessage(error);
    await registration.showNotification(title, { tag, data, body: `Tap to look: ${why}.`, ...PICTURES });
  }
}

async function renew(given: PushSubscription | null, old: PushSubscription | null): Promise<void> {
  const known = await readRegistration();
  const subscription = given ?? (old && (await registration.pushManager.subscribe(old.options)));
  if (known && subscription) await register(known.token, subscription, known.choices);
}

self.addEventListener('install', (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener('push', (event) => event.data && event.waitUntil(show(event.data.json())));
self.addEventListener('pushsubscriptionchange', (event) =>
  event.waitUntil(renew(event.newSubscription, event.oldSubscription)),
);
self.addEventListener('notificationclick', (event) => {
  const { notification, action } = event;
  notification.close();
  event.waitUntil(action ? decide(notification, action) : open(notification.data ?? { href: '#/' }));
});
