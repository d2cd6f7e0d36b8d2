import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { DeliveryResult } from '../../../protocol/notifications.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Logger } from '../../system/logger.ts';
import { parseRecord } from '../sessions/stored.ts';
import type { RecordRows } from '../store/record-rows.ts';
import type { Writer } from '../store/writer.ts';
import type { Channel, Channels } from './channels.ts';
import { type Notice, noticeSchema } from './notice.ts';
import type { Attempt } from './post.ts';

const MAX_WAITING = 256;
/** The pause after each failed attempt. One more failure ends the delivery. */
const RETRY_MS = [1, 2, 5, 15, 60, 300, 900, 3600].map((seconds) => seconds * 1000);
const MAX_PAUSE_MS = 3_600_000;
const MAX_AGE_MS = 24 * 3_600_000;

const deliverySchema = z.object({
  id: z.string(),
  channelId: z.string(),
  notice: noticeSchema,
  failures: z.int(),
  dueAt: z.number(),
});
export type Delivery = z.infer<typeof deliverySchema>;

/** One channel's deliveries, oldest first. They go one at a time, and wait for no other channel's. */
type Lane = { waiting: Delivery[]; isBusy: boolean; timer?: Timer };

export type OutboxOptions = {
  rows: RecordRows;
  writer: Writer;
  channels: Channels;
  logger: Logger;
  send(channel: Channel, delivery: Delivery, signal: AbortSignal): Promise<Attempt>;
};

/** When to try again; `null` to give up. */
export function nextAttemptAt({ failures, notice }: Delivery, attempt: Attempt, now: number): number | null {
  const pause = RETRY_MS[failures];
  if (attempt.outcome !== 'retry' || pause === undefined || now - notice.at > MAX_AGE_MS) return null;
  return now + Math.min(Math.max(pause, attempt.retryAfterMs ?? 0), MAX_PAUSE_MS);
}

/** Stores each delivery, then sends it, at least once. Nothing ever waits for it. */
export class Outbox {
  readonly #lanes = new Map<string, Lane>();
  readonly #closing = new AbortController();

  constructor(private readonly options: OutboxOptions) {
    for (const text of options.rows.all()) {
      const delivery = parseRecord(deliverySchema, text, 'a notification');
      this.#laneOf(delivery.channelId).waiting.push(delivery);
    }
  }

  resume(): void {
    this.options.channels.changed.listen(() => this.#dropOrphans());
    this.#dropOrphans();
    for (const id of this.#lanes.keys()) {
      this.withdraw(id, ({ at }) => Date.now() - at > MAX_AGE_MS);
      this.#advance(id);
    }
  }

  waitingFor(channelId: string): number {
    return this.#lanes.get(channelId)?.waiting.length ?? 0;
  }

  /** It is committed along with whatever caused it. */
  add(channelId: string, notice: Notice): void {
    const { rows, writer, channels } = this.options;
    const { waiting } = this.#laneOf(channelId);
    const [oldest] = waiting;
    if (oldest && waiting.length >= MAX_WAITING) this.#forget(oldest);
    const delivery = { id: randomUUID(), channelId, notice, failures: 0, dueAt: 0 };
    waiting.push(delivery);
    writer.queue({ apply: () => rows.save(delivery) });
    // After the commit. If the disk refuses that, a person needs to hear all the more.
    setImmediate(() => this.#advance(channelId));
    channels.changed.notify();
  }

  /** Takes back what has not been delivered yet. */
  withdraw(channelId: string, isObsolete: (notice: Notice) => boolean): void {
    const obsolete = this.#lanes.get(channelId)?.waiting.filter(({ notice }) => isObsolete(notice));
    for (const delivery of obsolete ?? []) this.#forget(delivery);
  }

  /** One attempt at once, with nothing stored but its result. */
  async tryNow(channel: Channel, notice: Notice): Promise<DeliveryResult> {
    const attempt = await this.#attempt(channel, {
      id: randomUUID(),
      channelId: channel.id,
      notice,
      failures: 0,
      dueAt: 0,
    });
    return this.#report(channel, attempt, attempt.detail);
  }

  /** What is under way stays stored, so the next hub sends it again under the same id. */
  close(): void {
    this.#closing.abort();
    for (const { timer } of this.#lanes.values()) clearTimeout(timer);
  }

  #advance(channelId: string): void {
    const lane = this.#lanes.get(channelId);
    const channel = this.options.channels.find(channelId);
    if (!lane || !channel || lane.isBusy || this.#closing.signal.aborted) return;
    clearTimeout(lane.timer);
    const now = Date.now();
    const due = lane.waiting.find(({ dueAt }) => dueAt <= now);
    if (due) void this.#deliver(lane, channel, due);
    else if (lane.waiting.length > 0) {
      const pause = Math.min(MAX_PAUSE_MS, ...lane.waiting.map(({ dueAt }) => dueAt - now));
      lane.timer = setTimeout(() => this.#advance(channelId), pause).unref();
    }
  }

  async #deliver(lane: Lane, channel: Channel, delivery: Delivery): Promise<void> {
    const { rows, writer, logger } = this.options;
    lane.isBusy = true;
    const attempt = await this.#attempt(channel, delivery);
    lane.isBusy = false;
    if (this.#closing.signal.aborted) return;
    const dueAt = nextAttemptAt(delivery, attempt, Date.now());
    if (dueAt === null) this.#forget(delivery);
    else {
      Object.assign(delivery, { dueAt, failures: delivery.failures + 1 });
      writer.queue({ apply: () => rows.update(delivery) });
    }
    const isLost = dueAt === null && attempt.outcome !== 'delivered';
    if (isLost) logger.warn(`a notification did not reach the ${channel.kind} "${channel.name}": ${attempt.detail}`);
    this.#report(channel, attempt, isLost ? `${attempt.detail}; given up` : attempt.detail);
    this.#advance(channel.id);
  }

  #attempt(channel: Channel, delivery: Delivery): Promise<Attempt> {
    const failed = (error: unknown): Attempt => ({ outcome: 'retry', detail: errorMessage(error) });
    return this.options.send(channel, delivery, this.#closing.signal).catch(failed);
  }

  #report({ id, kind }: Channel, { outcome }: Attempt, detail: string): DeliveryResult {
    const lastDelivery = { at: Date.now(), ok: outcome === 'delivered', detail };
    // A push service says this of a browser that has unsubscribed. A webhook stays, for its admin to see.
    if (outcome === 'gone' && kind === 'device') this.options.channels.remove(id, 'later');
    else this.options.channels.note(id, { lastDelivery });
    return lastDelivery;
  }

  #dropOrphans(): void {
    for (const [id, { timer }] of this.#lanes) {
      if (this.options.channels.find(id)) continue;
      clearTimeout(timer);
      this.withdraw(id, () => true);
      this.#lanes.delete(id);
    }
  }

  #forget(delivery: Delivery): void {
    const waiting = this.#lanes.get(delivery.channelId)?.waiting ?? [];
    if (waiting.includes(delivery)) waiting.splice(waiting.indexOf(delivery), 1);
    this.options.writer.queue({ apply: () => this.options.rows.delete(delivery.id) });
  }

  #laneOf(channelId: string): Lane {
    const lane = this.#lanes.get(channelId) ?? { waiting: [], isBusy: false };
    this.#lanes.set(channelId, lane);
    return lane;
  }
}
