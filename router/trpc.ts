import { initTRPC, type TRPC_ERROR_CODE_KEY, TRPCError } from '@trpc/server';
import { z } from 'zod';
import { idSchema } from '../protocol/ids.ts';
import { NO_TOKEN } from '../src/hub/access/access.ts';
import { actingAs } from '../src/hub/access/actor.ts';
import { type Holder, isAdmin } from '../src/hub/access/holder.ts';
import type { SessionState } from '../src/hub/sessions/session.ts';
import type { Services } from '../src/hub/wiring/services.ts';
import { type ErrorCode, HubError } from '../src/system/errors.ts';
import { recordAction } from './access/actions.ts';
import { checkScope } from './access/check-scope.ts';
import { withoutSecrets } from './access/without-secrets.ts';

export type Context = {
  hub: Services;
  /** Absent on a socket that has shown no valid token. */
  holder: Holder | undefined;
  /** Resolves when the client has taken most of what it was sent. */
  drained(signal: AbortSignal): Promise<void>;
  /** Shared by every call on one connection. */
  open: { subscriptions: number };
};

const MAX_SUBSCRIPTIONS = 4096;

const TRPC_CODES: Record<ErrorCode, TRPC_ERROR_CODE_KEY> = {
  invalid_arguments: 'BAD_REQUEST',
  invalid_session: 'BAD_REQUEST',
  invalid_configuration: 'BAD_REQUEST',
  unknown_session: 'NOT_FOUND',
  not_found: 'NOT_FOUND',
  session_exists: 'CONFLICT',
  session_busy: 'CONFLICT',
  cleanup_pending: 'INTERNAL_SERVER_ERROR',
  conflict: 'CONFLICT',
  headless_restricted: 'FORBIDDEN',
  disconnected: 'PRECONDITION_FAILED',
  unsupported_operation: 'PRECONDITION_FAILED',
  start_failed: 'UNPROCESSABLE_CONTENT',
  query_failed: 'BAD_GATEWAY',
  limit_exceeded: 'TOO_MANY_REQUESTS',
  storage_error: 'INTERNAL_SERVER_ERROR',
  unavailable: 'SERVICE_UNAVAILABLE',
};

const t = initTRPC.context<Context>().create({
  isDev: false,
  // Proxies close an event stream that stays silent.
  sse: { ping: { enabled: true, intervalMs: 15_000 } },
  errorFormatter({ shape, error: { cause } }) {
    const issues = cause instanceof z.ZodError ? cause.issues : [];
    const message = issues.map((issue) => `${issue.path.join('.') || 'input'}: ${issue.message}`).join('; ');
    const hubCode = cause instanceof HubError ? cause.code : null;
    return { ...shape, message: message || shape.message, data: { ...shape.data, hubCode } };
  },
});

export const router = t.router;

/** Holds every call to its token's scope, and puts that token's name on what the call changes. */
const scoped = t.procedure.use(async ({ ctx: { hub, holder }, path, type, getRawInput, next }) => {
  if (!holder || !hub.access.stillHolds(holder))
    throw new TRPCError({ code: 'UNAUTHORIZED', message: NO_TOKEN.message });
  const call = { hub, holder, path, input: holder.actor && (await getRawInput()) };
  checkScope(call);
  const result = await actingAs(type === 'mutation' ? holder.actor : undefined, () => next({ ctx: { holder } }));
  if (result.ok && type === 'mutation') recordAction(call, result.data);
  return isAdmin(holder) ? result : withoutSecrets(hub, result, type);
});

export const procedure = scoped.use(async ({ ctx, next }) => {
  const result = await next();
  const thrown = result.ok ? undefined : result.error.cause;
  const cause = ctx.hub.writer.noticeDamage(thrown) ?? thrown;
  if (cause instanceof HubError) throw new TRPCError({ code: TRPC_CODES[cause.code], message: cause.message, cause });
  return result;
});

/** The cursor from which a tracked subscription goes on. */
export const lastEventIdSchema = z.union([z.int().min(0), z.string().regex(/^\d{1,15}$/)]).nullish();

/** For procedures about one session, which they find in `ctx.session`. */
export const sessionProcedure = procedure
  .input(z.object({ id: idSchema }))
  .use(({ ctx, input, next }) => next({ ctx: { session: ctx.hub.sessions.get(input.id) } }));

/** A subagent is driven by its parent; the operator may only watch it, set its policy and stop it. */
export const ownSessionProcedure = sessionProcedure.use(({ ctx: { session }, next }) => {
  if (session.record.parent) throw new HubError('headless_restricted', `"${session.id}" is a subagent`);
  return next();
});

/**
 * A subscription's values, each taken from `source` only once the client has read the ones before. One that is about
 * a session ends when that is deleted.
 */
export function paced<Value>(
  { ctx, signal }: { ctx: Context & { session?: SessionState }; signal: AbortSignal | undefined },
  source: (signal: AbortSignal) => AsyncIterable<Value>,
): AsyncIterable<Value> {
  if (ctx.open.subscriptions >= MAX_SUBSCRIPTIONS) {
    throw new HubError('limit_exceeded', `a connection may hold ${MAX_SUBSCRIPTIONS} subscriptions`);
  }
  return (async function* () {
    const deleted = new AbortController();
    const until = AbortSignal.any([deleted.signal, ...(signal ? [signal] : [])]);
    const unlisten = ctx.session?.changed.listen(() => ctx.session?.deleted && deleted.abort());
    if (ctx.session?.deleted) deleted.abort();
    ctx.open.subscriptions++;
    try {
      await ctx.drained(until);
      for await (const value of source(until)) {
        yield value;
        await ctx.drained(until);
      }
    } catch (error) {
      throw ctx.hub.writer.noticeDamage(error) ?? error;
    } finally {
      ctx.open.subscriptions--;
      unlisten?.();
    }
  })();
}
