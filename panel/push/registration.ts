/** What the page and its service worker share, which is why it is in IndexedDB and calls the hub without a socket. */
import { del, get, set } from 'idb-keyval';
import { asObject, asString } from '../../protocol/json.ts';
import type { NoticeEvent } from '../../protocol/notifications.ts';

export type PushChoices = { name?: string; events: NoticeEvent[]; details: boolean };
export type Registration = { id: string; token: string; endpoint: string; choices: PushChoices };

/** Hubs behind one proxy share an origin. */
const KEY = `simplex-hub:${new URL('.', location.href).pathname}:push`;

export const readRegistration = (): Promise<Registration | undefined> => get(KEY);
export const dropRegistration = (): Promise<void> => del(KEY);

export async function callHub(token: string, path: string, input: object): Promise<Record<string, unknown>> {
  const response = await fetch(`trpc/${path}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify(input),
    signal: AbortSignal.timeout(15_000),
  });
  const { result, error } = asObject(await response.json().catch(() => undefined));
  if (response.status === 401) throw new Error('this device is signed out');
  if (!response.ok) throw new Error(asString(asObject(error).message) || `the hub answered ${response.status}`);
  return asObject(asObject(result).data);
}

/** Tells the hub of a subscription, in place of any that this browser had before. Returns the device's id. */
export async function register(token: string, subscription: PushSubscription, choices: PushChoices): Promise<string> {
  const before = await readRegistration();
  const { endpoint = '', keys } = subscription.toJSON();
  const id = asString((await callHub(token, 'push.subscribe', { endpoint, keys, ...choices })).id);
  await set(KEY, { id, token, endpoint, choices } satisfies Registration);
  // If this fails, the push service tells the hub at the next message.
  if (before && before.id !== id) await callHub(before.token, 'push.unsubscribe', { id: before.id }).catch(() => {});
  return id;
}
