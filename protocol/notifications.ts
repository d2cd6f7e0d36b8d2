/** What the hub tells devices and webhooks. The service worker reads this too, so it loads no library. */

export const NOTICE_EVENTS = ['needs-you', 'finished', 'failed'] as const;
export type NoticeEvent = (typeof NOTICE_EVENTS)[number];

export const WEBHOOK_FORMATS = ['json', 'slack', 'ntfy'] as const;
export type WebhookFormat = (typeof WEBHOOK_FORMATS)[number];

/** A push's decrypted payload. A newer notification replaces one with the same `tag`; `href` is a route of the panel. */
export type PushMessage = { version: 1; tag: string } & (
  | {
      event: NoticeEvent | 'test';
      title: string;
      body: string;
      href: string;
      at: number;
      approvalId?: string;
      buttons: ('approved' | 'denied')[];
    }
  | { event: 'answered' }
);

export type DeliveryResult = { at: number; ok: boolean; detail: string };

type ChannelView = {
  id: string;
  name: string;
  events: NoticeEvent[];
  /** Messages hold a call's arguments, a question's words and why a run failed. */
  details: boolean;
  /** The origin alone: the rest of such an address is its password. */
  origin: string;
  createdAt: number;
  waiting: number;
  lastDelivery: DeliveryResult | null;
};

export type DeviceView = ChannelView & { tokenId: string };
export type WebhookView = ChannelView & { format: WebhookFormat };

export function approvalHref(id: string): string {
  return `#/inbox?approval=${id}`;
}

export function approvalTag(id: string): string {
  return `approval-${id}`;
}
