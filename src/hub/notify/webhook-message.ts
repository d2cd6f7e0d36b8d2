/** A notice in a webhook's format, signed as the Standard Webhooks specification says. */
import { createHmac, randomBytes } from 'node:crypto';
import { unescape as percentDecoded } from 'node:querystring';
import type { Webhook } from './channels.ts';
import type { Notice } from './notice.ts';
import type { Message } from './post.ts';

const SECRET_PREFIX = 'whsec_';

const NTFY_MARKS: Partial<Record<Notice['event'], { priority: number; tags: string[] }>> = {
  'needs-you': { priority: 4, tags: ['raised_hand'] },
  finished: { priority: 3, tags: ['white_check_mark'] },
  failed: { priority: 4, tags: ['x'] },
};

export function newWebhookSecret(): string {
  return SECRET_PREFIX + randomBytes(32).toString('base64');
}

/** `null` if the address does not end in one. */
export function ntfyTopicOf(url: URL): string | null {
  return /\/([\w-]{1,64})\/?$/.exec(url.pathname)?.[1] ?? null;
}

function plainJson({ event, at, session, approval, title, summary, detail }: Notice, link: string): object {
  const asked = approval && { id: approval.id, kind: approval.isQuestion ? 'question' : 'call' };
  const data = { session, approval: asked, title, summary, detail, url: link };
  return { version: 1, type: event, timestamp: new Date(at).toISOString(), data };
}

/** Slack reads mentions and links out of angle brackets in `text`, and nothing out of a `plain_text` block. */
function slack({ title, summary, detail }: Notice, link: string): object {
  const escaped = (text: string): string =>
    text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const said = [title, summary, detail].filter(Boolean).join('\n');
  const blocks = [
    { type: 'section', text: { type: 'plain_text', text: said, emoji: false } },
    { type: 'context', elements: [{ type: 'mrkdwn', text: `<${escaped(link)}|Open in simplex-hub>`, verbatim: true }] },
  ];
  return { text: escaped(`${title}\n${summary}`), blocks, mrkdwn: false, unfurl_links: false, unfurl_media: false };
}

/** As JSON, which goes to the server's root: no word of the agent's stands in a header, and all of it is signed. */
function ntfy({ event, title, summary, detail }: Notice, link: string, url: URL): object {
  const topic = ntfyTopicOf(url);
  url.pathname = url.pathname.replace(/[^/]+\/?$/, '');
  return { topic, title, message: [summary, detail].filter(Boolean).join('\n'), click: link, ...NTFY_MARKS[event] };
}

const FORMATS = { json: plainJson, slack, ntfy };

export function webhookMessage(webhook: Webhook, delivery: { id: string; notice: Notice }, panelUrl: string): Message {
  const { id, notice } = delivery;
  const url = new URL(webhook.url);
  const body = JSON.stringify(FORMATS[webhook.format](notice, panelUrl + notice.href, url));
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = Buffer.from(webhook.secret.slice(SECRET_PREFIX.length), 'base64');
  const headers: Record<string, string> = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
  };
  if (url.username || url.password) {
    const login = [url.username, url.password].map((part) => percentDecoded(part)).join(':');
    headers.authorization = `Basic ${Buffer.from(login).toString('base64')}`;
    Object.assign(url, { username: '', password: '' });
  }
  return { url: url.href, headers, body };
}
