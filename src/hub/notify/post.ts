import { isIP } from 'node:net';
import { errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import { systemCode } from '../../system/errors.ts';

const TIMEOUT_MS = 10_000;

export type Message = { url: string; headers: Record<string, string>; body: string | Uint8Array<ArrayBuffer> };

/** `gone`: the address is no more. `refused`: sending the same again would not help. */
export type Attempt = { outcome: 'delivered' | 'retry' | 'refused' | 'gone'; detail: string; retryAfterMs?: number };

/** In the hub's own words, since an answer's body may quote the address. */
const STATUS_WORDS: Record<number, string> = {
  400: 'the receiver does not take this message',
  401: 'the receiver wants other credentials',
  403: 'the receiver does not allow it',
  404: 'the receiver knows no such address',
  405: 'that address takes no POST',
  410: 'that address is gone',
};
const CAUSE_WORDS: Record<string, string> = {
  ECONNREFUSED: 'nothing listens there',
  ENOTFOUND: 'no host has that name',
  EAI_AGAIN: 'the name could not be looked up',
  EPROTO: 'HTTPS could not be set up',
};

function explained(fact: string, words: string | undefined): string {
  return words ? `${fact}: ${words}` : fact;
}

function judge({ ok, status, headers }: Response): Attempt {
  const detail = explained(`HTTP ${status}`, STATUS_WORDS[status]);
  if (ok) return { outcome: 'delivered', detail };
  if (status === 404 || status === 410) return { outcome: 'gone', detail };
  if (status < 400) return { outcome: 'refused', detail: `${detail}: redirects are not followed` };
  if (status < 500 && status !== 408 && status !== 429) return { outcome: 'refused', detail };
  return { outcome: 'retry', detail, retryAfterMs: Number(headers.get('retry-after')) * 1000 || 0 };
}

/**
 * One attempt, whose answer is not read beyond its status. With `address` it dials that and no other, whatever the
 * name resolves to by now; the certificate must still be the name's.
 */
export async function post(message: Message, how: { signal: AbortSignal; address?: string }): Promise<Attempt> {
  const url = new URL(message.url);
  const { host, hostname } = url;
  if (how.address) url.hostname = isIP(how.address) === 6 ? `[${how.address}]` : how.address;
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { ...message.headers, host, 'user-agent': `simplex-hub/${VERSION}` },
      body: message.body,
      redirect: 'manual',
      signal: AbortSignal.any([how.signal, timeout]),
      ...(url.hostname !== hostname && { tls: { serverName: hostname } }),
    });
    await response.body?.cancel();
    return judge(response);
  } catch (error) {
    if (timeout.aborted) return { outcome: 'retry', detail: `no answer in ${TIMEOUT_MS / 1000} s` };
    // The runtime's own message may quote the address, which is a secret.
    const cause = systemCode(error) ?? errorMessage(error).replaceAll(url.href, url.origin);
    return { outcome: 'retry', detail: explained(`cannot reach ${host} (${cause})`, CAUSE_WORDS[cause]) };
  }
}
