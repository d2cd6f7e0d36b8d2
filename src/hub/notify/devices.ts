import { createECDH } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import type { DeliveryResult, DeviceView } from '../../../protocol/notifications.ts';
import { grants } from '../../../protocol/scopes.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { HubError } from '../../system/errors.ts';
import type { Access } from '../access/access.ts';
import { type Holder, isAdmin } from '../access/holder.ts';
import { digestOf } from '../http/secrets-match.ts';
import type { Channels, Device } from './channels.ts';
import { type Notice, testNotice } from './notice.ts';
import type { Outbox } from './outbox.ts';
import { type Attempt, post } from './post.ts';
import { hostOf, publicAmong, whyNotPublic } from './push-address.ts';
import { encryptPush, type KeyPair, pushMessageOf } from './push-message.ts';

const MAX_DEVICES = 256;
const MAX_PER_TOKEN = 16;
const TEST_INTERVAL_MS = 1000;

export type NewDevice = Pick<Device, 'keys' | 'events' | 'details'> & { endpoint: string; name?: string };

export type DevicesOptions = {
  settings: Settings;
  access: Access;
  channels: Channels;
  outbox: Outbox;
  pushKeys(): KeyPair;
};

function checkKeys({ p256dh, auth }: Device['keys']): void {
  const ours = createECDH('prime256v1');
  ours.generateKeys();
  const theirs = Buffer.from(p256dh, 'base64url');
  try {
    ours.computeSecret(theirs);
    if (theirs.length === 65 && Buffer.from(auth, 'base64url').length === 16) return;
  } catch {}
  throw new HubError('invalid_arguments', "keys must be a browser's: a P-256 point in p256dh, and 16 bytes in auth");
}

/** The browsers that get pushes. Each belongs to the token that registered it, and goes with that. */
export class Devices {
  readonly #testedAt = new Map<string, number>();

  constructor(private readonly options: DevicesOptions) {}

  /** An admin sees all. */
  list(holder: Holder): DeviceView[] {
    return this.#visibleTo(holder).map((device) => this.#view(device));
  }

  /** Why this token may not register the address; `null` if it may. */
  whyForbidden(holder: Holder, endpoint: string): string | null {
    const url = new URL(endpoint);
    const why = this.#isTrusted(holder.id, url) ? null : whyNotPublic(url);
    return why && `this token cannot use that push address, because ${why}; an admin can list it in panel.pushOrigins`;
  }

  /** Registering an address again changes its choices, and moves it to the token that did so. */
  subscribe(holder: Holder, { endpoint, name, ...given }: NewDevice): DeviceView {
    const { channels } = this.options;
    checkKeys(given.keys);
    const id = digestOf(endpoint).slice(0, 32);
    const others = channels.devices().filter((device) => device.id !== id);
    if (others.length >= MAX_DEVICES || others.filter(({ tokenId }) => tokenId === holder.id).length >= MAX_PER_TOKEN) {
      const limits = `a token may have ${MAX_PER_TOKEN} devices, and the hub ${MAX_DEVICES}`;
      throw new HubError('limit_exceeded', `${limits}; remove some first`);
    }
    const before = channels.devices().find((device) => device.id === id);
    const { createdAt = Date.now(), lastDelivery = null, showing = [] } = before ?? {};
    const identity = { id, url: endpoint, tokenId: holder.id, name: name ?? holder.actor?.name ?? 'Browser' };
    return this.#view(channels.save({ kind: 'device', ...identity, ...given, createdAt, lastDelivery, showing }));
  }

  unsubscribe(holder: Holder, id: string): void {
    this.options.channels.remove(this.#get(holder, id).id, 'now');
  }

  test(holder: Holder, id: string): Promise<DeliveryResult> {
    const device = this.#get(holder, id);
    if (!isAdmin(holder) && Date.now() - (this.#testedAt.get(holder.id) ?? 0) < TEST_INTERVAL_MS) {
      throw new HubError('limit_exceeded', 'wait a second before the next test');
    }
    this.#testedAt.set(holder.id, Date.now());
    return this.options.outbox.tryNow(device, testNotice());
  }

  /** Forgets those whose token was revoked, has expired or, for the panel's, was replaced. */
  prune(): void {
    const { channels, access } = this.options;
    const orphans = channels.devices().filter(({ tokenId }) => access.scopeOf(tokenId).length === 0);
    for (const { id } of orphans) channels.remove(id, 'later');
  }

  /** The name is looked up and judged at every attempt, and what was judged is what is dialled. */
  async send(device: Device, notice: Notice, signal: AbortSignal): Promise<Attempt> {
    const { settings, access, pushKeys } = this.options;
    const url = new URL(device.url);
    let address: string | undefined;
    if (!this.#isTrusted(device.tokenId, url)) {
      const found = whyNotPublic(url) === null ? await lookup(hostOf(url), { all: true }) : [];
      address = publicAmong(found.map((record) => record.address)) ?? undefined;
      if (!address) return { outcome: 'refused', detail: `${url.host} is a private host` };
    }
    const message = pushMessageOf(notice, grants(access.scopeOf(device.tokenId), 'approve'));
    return post(await encryptPush(device, message, { ...pushKeys(), publicUrl: settings.publicUrl }), {
      signal,
      address,
    });
  }

  #isTrusted(tokenId: string, url: URL): boolean {
    const { settings, access } = this.options;
    const isListed = settings.panel.pushOrigins.some((listed) => new URL(listed).origin === url.origin);
    return isListed || grants(access.scopeOf(tokenId), 'admin');
  }

  #visibleTo(holder: Holder): Device[] {
    return this.options.channels.devices().filter(({ tokenId }) => isAdmin(holder) || tokenId === holder.id);
  }

  #get(holder: Holder, id: string): Device {
    const device = this.#visibleTo(holder).find((each) => each.id === id);
    if (!device) throw new HubError('not_found', `there is no device "${id}"`);
    return device;
  }

  #view({ id, name, url, tokenId, events, details, createdAt, lastDelivery }: Device): DeviceView {
    const waiting = this.options.outbox.waitingFor(id);
    return { id, name, origin: new URL(url).origin, tokenId, events, details, createdAt, waiting, lastDelivery };
  }
}
