import { z } from 'zod';
import { NOTICE_EVENTS, WEBHOOK_FORMATS } from '../../../protocol/notifications.ts';
import { Signal } from '../../system/signal.ts';
import { parseRecord } from '../sessions/stored.ts';
import type { RecordRows } from '../store/record-rows.ts';
import type { Writer } from '../store/writer.ts';

const common = {
  id: z.string(),
  name: z.string(),
  url: z.string(),
  events: z.array(z.enum(NOTICE_EVENTS)),
  details: z.boolean(),
  createdAt: z.number(),
  lastDelivery: z.object({ at: z.number(), ok: z.boolean(), detail: z.string() }).nullable(),
};

const deviceSchema = z.object({
  ...common,
  kind: z.literal('device'),
  tokenId: z.string(),
  keys: z.object({ p256dh: z.string(), auth: z.string() }),
  /** The approvals whose notifications it may have on show. */
  showing: z.array(z.string()),
});
const webhookSchema = z.object({
  ...common,
  kind: z.literal('webhook'),
  format: z.enum(WEBHOOK_FORMATS),
  secret: z.string(),
  /** The open approvals that it has been told of. */
  showing: z.array(z.string()).default([]),
});
const channelSchema = z.discriminatedUnion('kind', [deviceSchema, webhookSchema]);

export type Device = Readonly<z.infer<typeof deviceSchema>>;
export type Webhook = Readonly<z.infer<typeof webhookSchema>>;
export type Channel = Device | Webhook;

/** A plain webhook is a program's, which wants every event and looks at no page. */
export function isForPeople(channel: Channel): boolean {
  return channel.kind === 'device' || channel.format !== 'json';
}

/** Where notices go: devices and webhooks. It keeps them, and decides nothing. */
export class Channels {
  readonly changed = new Signal();
  readonly #byId = new Map<string, Channel>();

  constructor(private readonly options: { rows: RecordRows; writer: Writer }) {
    for (const text of options.rows.all()) {
      const channel = parseRecord(channelSchema, text, 'a device or webhook');
      this.#byId.set(channel.id, channel);
    }
  }

  all(): Channel[] {
    return [...this.#byId.values()];
  }

  devices(): Device[] {
    return this.all().filter((channel) => channel.kind === 'device');
  }

  webhooks(): Webhook[] {
    return this.all().filter((channel) => channel.kind === 'webhook');
  }

  find(id: string): Channel | undefined {
    return this.#byId.get(id);
  }

  /** Stores it now. If that fails it throws, and nothing changes. */
  save<Kind extends Channel>(channel: Kind): Kind {
    this.options.writer.commit({ apply: () => this.options.rows.save(channel) });
    this.#byId.set(channel.id, channel);
    this.changed.notify();
    return channel;
  }

  /** Bookkeeping, stored with the next group commit. */
  note(id: string, change: Partial<Pick<Device, 'lastDelivery' | 'showing'>>): void {
    const before = this.#byId.get(id);
    if (!before) return;
    const channel = { ...before, ...change };
    this.#byId.set(id, channel);
    this.options.writer.queue({ apply: () => this.options.rows.update(channel) });
    this.changed.notify();
  }

  /** `later` is for what the hub removes by itself, and would remove again after a restart. */
  remove(id: string, when: 'now' | 'later'): void {
    const { rows, writer } = this.options;
    const write = { apply: () => rows.delete(id) };
    if (when === 'now') writer.commitFreeing(write);
    else writer.queue(write);
    this.#byId.delete(id);
    this.changed.notify();
  }
}
