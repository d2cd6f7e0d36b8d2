import { TRPCError } from '@trpc/server';
import { getHTTPStatusCodeFromError } from '@trpc/server/http';
import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { z } from 'zod';
import { isObject, parseJson } from '../../protocol/json.ts';
import { errorMessage } from '../../protocol/text.ts';
import { type ErrorCode, HubError } from '../../src/system/errors.ts';
import type { Caller } from '../caller.ts';

declare module 'hono' {
  interface ContextVariableMap {
    /** The router, with the rights of the request's token. */
    caller: Caller;
  }
}

export const SMALL_BODY_BYTES = 4096;

/** A refusal in the REST API's own words: `{error: code, message}`. */
export class RestError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The hub's codes that the REST API has too. Any other refusal is a `bad_request` with a fitting status. */
const SHARED_CODES: ErrorCode[] = [
  'invalid_session',
  'unknown_session',
  'session_exists',
  'session_busy',
  'headless_restricted',
];

export function toRestError(error: unknown): RestError {
  if (error instanceof RestError) return error;
  const status = error instanceof TRPCError ? getHTTPStatusCodeFromError(error) : 500;
  const cause = error instanceof TRPCError ? error.cause : error;
  if (cause instanceof z.ZodError) {
    const issues = cause.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    return new RestError(400, 'bad_request', issues.join('; '));
  }
  if (status === 401) return new RestError(401, 'unauthorized', errorMessage(error));
  if (status === 403 && !(cause instanceof HubError)) return new RestError(403, 'forbidden', errorMessage(error));
  const shared = cause instanceof HubError && SHARED_CODES.includes(cause.code);
  const code = shared ? cause.code : status >= 500 ? 'internal_error' : 'bad_request';
  return new RestError(status as ContentfulStatusCode, code, errorMessage(error));
}

/** For `catch`: gives a failure the status and code that one route has for it. */
export function failAs(status: ContentfulStatusCode, code: string, from = ['bad_request']): (error: unknown) => never {
  return (error) => {
    const failure = toRestError(error);
    throw from.includes(failure.code) ? new RestError(status, code, failure.message) : failure;
  };
}

export function limitBody(maxSize: number): MiddlewareHandler {
  return bodyLimit({
    maxSize,
    onError() {
      throw new RestError(413, 'bad_request', `the body is larger than ${maxSize} bytes`);
    },
  });
}

/**
 * The request's JSON object, whatever its Content-Type; `{}` for an empty body. `Body` is not checked here: the
 * procedure that receives it does that.
 */
export async function bodyOf<Body>(context: Context): Promise<Body> {
  const text = new TextDecoder().decode(await context.req.arrayBuffer());
  const body = text.trim() === '' ? {} : parseJson(text);
  if (!isObject(body)) throw new RestError(400, 'bad_request', 'the body must be a JSON object');
  return body as Body;
}

/** A whole number in the query string; `undefined` if it is absent or empty. */
export function countIn(context: Context, name: string): number | undefined {
  const text = context.req.query(name);
  if (text && !/^\d{1,15}$/.test(text)) throw new RestError(400, 'bad_request', `${name} must be a whole number`);
  return text ? Number(text) : undefined;
}
