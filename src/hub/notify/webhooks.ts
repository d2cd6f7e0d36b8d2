import { randomUUID } from 'node:crypto';
import type { DeliveryResult, WebhookView } from '../../../protocol/notifications.ts';
import { HubError } from '../../system/errors.ts';
import type { Channels, Webhook } from './channels.ts';
import { testNotice } from './notice.ts';
import type { Outbox } from './outbox.ts';
import { newWebhookSecret, ntfyTopicOf } from './webhook-message.ts';

const MAX_WEBHOOKS = 32;

export type WebhookChoices = Pick<Webhook, 'url' | 'name' | 'events' | 'details'>;
export type NewWebhook = Pick<Webhook, 'url' | 'format' | 'events' | 'details'> & { name?: string };

function checkedAddress({ url, format }: Pick<Webhook, 'url' | 'format'>): URL {
  const address = new URL(url);
  if (format === 'ntfy' && ntfyTopicOf(address) === null) {
    throw new HubError('invalid_arguments', 'an ntfy address ends in its topic, as in https://ntfy.sh/my-topic');
  }
  return address;
}

/** Only an admin gets here, so an address may be any. */
export class Webhooks {
  constructor(private readonly options: { channels: Channels; outbox: Outbox }) {}

  list(): WebhookView[] {
    return this.options.channels.webhooks().map((webhook) => this.#view(webhook));
  }

  /** The result alone ever holds the signing secret. */
  create({ name, ...given }: NewWebhook): WebhookView & { secret: string } {
    const { channels } = this.options;
    const url = checkedAddress(given);
    if (channels.webhooks().length >= MAX_WEBHOOKS) {
      throw new HubError('limit_exceeded', `the hub holds ${MAX_WEBHOOKS} webhooks; delete some first`);
    }
    const made = { id: randomUUID(), secret: newWebhookSecret(), createdAt: Date.now(), lastDelivery: null };
    const webhook = channels.save({ kind: 'webhook', name: name ?? url.host, ...given, ...made, showing: [] });
    return { ...this.#view(webhook), secret: webhook.secret };
  }

  /** A new address keeps the secret, and gets the messages that wait. */
  update(id: string, change: Partial<WebhookChoices>): WebhookView {
    const before = this.#get(id);
    const { url = before.url, name: given = before.name, events = before.events, details = before.details } = change;
    const { host } = checkedAddress({ url, format: before.format });
    const name = given === new URL(before.url).host ? host : given;
    const lastDelivery = url === before.url ? before.lastDelivery : null;
    return this.#view(this.options.channels.save({ ...before, url, name, events, details, lastDelivery }));
  }

  delete(id: string): void {
    this.options.channels.remove(this.#get(id).id, 'now');
  }

  test(id: string): Promise<DeliveryResult> {
    return this.options.outbox.tryNow(this.#get(id), testNotice());
  }

  #get(id: string): Webhook {
    const channel = this.options.channels.find(id);
    if (channel?.kind !== 'webhook') throw new HubError('not_found', `there is no webhook "${id}"`);
    return channel;
  }

  #view({ id, name, url, format, events, details, createdAt, lastDelivery }: Webhook): WebhookView {
    const waiting = this.options.outbox.waitingFor(id);
    return { id, name, origin: new URL(url).origin, format, events, details, createdAt, waiting, lastDelivery };
  }
}
