import type { IncomingMessage, ServerResponse } from 'node:http';
import { CODE_HEADER } from '../../../protocol/sign-in.ts';
import type { Access } from '../access/access.ts';
import type { Redemption } from '../access/one-time-codes.ts';
import { sendJson } from '../http/listener.ts';

type Reply = { status: number; body: { token: string } | { error: string }; headers?: Record<string, string> };

const USED_CODE =
  'That sign-in link has been used, or has expired. For a phone, get a new one from “Pair a phone” or “simplex-hub url --qr”.';
const WRONG_METHOD: Reply = { status: 405, body: { error: 'use POST' }, headers: { allow: 'POST' } };

function replyTo(redemption: Redemption<string>): Reply {
  switch (redemption.kind) {
    case 'granted':
      return { status: 200, body: { token: redemption.grant } };
    case 'refused':
      return { status: 401, body: { error: USED_CODE } };
    case 'throttled': {
      const error = 'Too many wrong sign-in links were tried. Wait a minute, or use the token.';
      const seconds = Math.ceil(redemption.retryAfterMs / 1000);
      return { status: 429, body: { error }, headers: { 'retry-after': String(seconds) } };
    }
  }
}

/** Only a POST uses a code up, so a browser that merely preloads the address does not. */
export function serveSignIn(access: Access, request: IncomingMessage, response: ServerResponse): void {
  const code = String(request.headers[CODE_HEADER] ?? '');
  const { status, body, headers } = request.method === 'POST' ? replyTo(access.redeemCode(code)) : WRONG_METHOD;
  for (const [name, value] of Object.entries(headers ?? {})) response.setHeader(name, value);
  response.setHeader('cache-control', 'no-store');
  sendJson(response, status, body);
}
