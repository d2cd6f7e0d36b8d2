/** Web Push: a notice, encrypted for one browser and signed as this hub's. */
import { createECDH } from 'node:crypto';
import { z } from 'zod';
import { approvalTag, type PushMessage } from '../../../protocol/notifications.ts';
import { digestOf } from '../http/secrets-match.ts';
import { parseRecord } from '../sessions/stored.ts';
import type { RecordRows } from '../store/record-rows.ts';
import type { Writer } from '../store/writer.ts';
import type { Device } from './channels.ts';
import type { Notice } from './notice.ts';
import type { Message } from './post.ts';

/** How long the push service keeps a message for a device that is off. */
const TTL_SECONDS = 24 * 3600;
/** Push services want a way to reach the sender, and some refuse one on localhost. */
const NO_CONTACT = 'mailto:simplex-hub@example.com';

const keyPairSchema = z.object({ id: z.literal('vapid'), publicKey: z.string(), privateKey: z.string() });
export type KeyPair = z.infer<typeof keyPairSchema>;

/** Made at the first need. Every subscription is bound to it, so it never changes. */
export function pushKeysIn(rows: RecordRows, writer: Writer): KeyPair {
  const [stored] = rows.all();
  if (stored) return parseRecord(keyPairSchema, stored, 'the push key');
  const pair = createECDH('prime256v1');
  const publicKey = pair.generateKeys('base64url');
  // The library wants all 32 bytes, also where the first is zero.
  const privateKey = Buffer.from(pair.getPrivateKey('hex').padStart(64, '0'), 'hex').toString('base64url');
  const keys = { id: 'vapid', publicKey, privateKey } as const;
  writer.commit({ apply: () => rows.save(keys), synced: true });
  return keys;
}

export function pushMessageOf(notice: Notice, mayApprove: boolean): PushMessage {
  const { event, approval, session, title, summary, detail, href, at } = notice;
  const tag = approval ? approvalTag(approval.id) : `session-${session?.id ?? ''}`;
  if (event === 'answered') return { version: 1, tag, event };
  const canDecide = mayApprove && approval !== null && !approval.isQuestion;
  const buttons = !canDecide ? [] : approval.isWhole ? (['denied', 'approved'] as const) : (['denied'] as const);
  const body = approval?.isWhole ? (detail ?? '') : [summary, detail].filter(Boolean).join('\n');
  return { version: 1, tag, event, title, body, href, at, approvalId: approval?.id, buttons: [...buttons] };
}

export async function encryptPush(
  { url, keys }: Device,
  message: PushMessage,
  sender: KeyPair & { publicUrl: string },
): Promise<Message> {
  const { generateRequestDetails } = await import('web-push');
  const subject = sender.publicUrl.startsWith('https:') ? new URL(sender.publicUrl).origin : NO_CONTACT;
  const { headers, body } = generateRequestDetails({ endpoint: url, keys }, JSON.stringify(message), {
    vapidDetails: { subject, publicKey: sender.publicKey, privateKey: sender.privateKey },
    TTL: TTL_SECONDS,
    urgency: message.event === 'needs-you' || message.event === 'test' ? 'high' : 'normal',
    // The service replaces a message that still waits under the same topic. It reads this, so it is salted.
    topic: digestOf(keys.auth + message.tag).slice(0, 32),
  });
  const plain = Object.entries(headers).map(([name, value]) => [name, String(value)]);
  return { url, headers: Object.fromEntries(plain), body: new Uint8Array(body ?? []) };
}
