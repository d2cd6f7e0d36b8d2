import { type Context, Hono } from 'hono';
import type { ConfirmMode } from '../../protocol/content.ts';
import type { Session } from '../../protocol/session.ts';
import type { RecoveryAction } from '../../src/hub/delegation/recovery.ts';
import { bodyOf, failAs, limitBody, RestError, SMALL_BODY_BYTES } from './request.ts';
import { sessionIn } from './sessions.ts';
import { isoTime, sessionJson } from './views.ts';

/** Mounted at `/api`. */
export function subagentRoutes(): Hono {
  const routes = new Hono();
  const smallBody = limitBody(SMALL_BODY_BYTES);

  const childIn = async (context: Context, codeIfOrdinary: string): Promise<Session> => {
    const session = await sessionIn(context);
    if (!session.parent) throw new RestError(400, codeIfOrdinary, `"${session.id}" is not a subagent`);
    return session;
  };

  routes.get('/subagents/recovery', async (context) => {
    const { caller } = context.var;
    const { blocked, leftovers } = await caller.subagent.inspect();
    const reason = blocked ?? leftovers.map((leftover) => `${leftover.path} is kept: ${leftover.reason}`).join('; ');
    return context.json({ blocked: blocked !== null, reason });
  });

  routes.post('/sessions/:id/subagent-policy', smallBody, async (context) => {
    const { caller } = context.var;
    const { policy } = await bodyOf<{ policy: ConfirmMode }>(context);
    const { id, parent } = await childIn(context, 'invalid_policy');
    if (parent?.lifecycle === 'stopping' || parent?.lifecycle === 'cleanup-pending') {
      throw new RestError(400, 'bad_request', `${id} is being stopped`);
    }
    return context.json({
      session: await sessionJson(caller, await caller.session.setConfirmMode({ id, mode: policy })),
    });
  });

  routes.get('/sessions/:id/recovery', async (context) => {
    const { caller } = context.var;
    const { id } = await childIn(context, 'invalid_recovery');
    const recovery = await caller.subagent.recovery({ id });
    return context.json({
      session_id: id,
      lifecycle_id: recovery.lifecycleId,
      lifecycle: recovery.lifecycle,
      uncertain_start: recovery.uncertainStart,
      termination_confirmed: recovery.terminationConfirmed,
      cleanup_attempts: recovery.cleanupAttempts,
      max_cleanup_attempts: recovery.maxCleanupAttempts,
      automatic_retry: recovery.retryAt !== null,
      retry_at: isoTime(recovery.retryAt),
      reason: recovery.reason,
    });
  });

  routes.post('/sessions/:id/recover', smallBody, async (context) => {
    const { caller } = context.var;
    const { id } = await childIn(context, 'invalid_recovery');
    const { action, lifecycle_id: lifecycleId } = await bodyOf<{ action: RecoveryAction; lifecycle_id: string }>(
      context,
    );
    const { session, ...result } = await caller.subagent
      .recover({ id, action, lifecycleId })
      .catch(failAs(409, 'recovery_conflict'));
    return context.json({ ...result, session: await sessionJson(caller, session) }, result.ok ? 200 : 409);
  });

  return routes;
}
