import { type Context, Hono } from 'hono';
import type { EntryOf } from '../../protocol/entries.ts';
import { isId } from '../../protocol/ids.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { Session, SessionSpec, StopResult } from '../../protocol/session.ts';
import type { Settings } from '../../protocol/settings.ts';
import { isStoppedSubagent } from '../../protocol/subagents.ts';
import { byteLength } from '../../protocol/text.ts';
import type { AnswerSource } from '../../protocol/worker-data.ts';
import type { Caller } from '../caller.ts';
import { bodyOf, countIn, failAs, limitBody, RestError, SMALL_BODY_BYTES, toRestError } from './request.ts';
import { envelopeJson, sessionJson } from './views.ts';

const DEFAULT_LOG_LINES = 200;
const MAX_LOG_LINES = 2000;

/** The session that the path names. These routes know a subagent only until it has stopped. */
export async function sessionIn(context: Context): Promise<Session> {
  const id = context.req.param('id') ?? '';
  if (!isId(id)) throw new RestError(400, 'invalid_session', 'a session id is 1 to 128 letters, digits, "_" or "-"');
  const session = await context.var.caller.session.get({ id });
  if (isStoppedSubagent(session)) throw new RestError(404, 'unknown_session', `subagent "${id}" has stopped`);
  return session;
}

/** The newest events above `since`, oldest first, within the limits of one reply. */
async function newestEvents(
  caller: Caller,
  id: string,
  wanted: { since: number; count: number; bytes: number },
): Promise<{ latest: number; events: JsonObject[] }> {
  const events: JsonObject[] = [];
  let latest = 0;
  let bytes = 0;
  for (let before: number | undefined, hasOlder = true; hasOlder; ) {
    const page = await caller.session.events({ id, before });
    for (const entry of page.entries.filter((each): each is EntryOf<'event'> => each.kind === 'event').reverse()) {
      latest ||= entry.cursor;
      const isFull = events.length === wanted.count || bytes >= wanted.bytes;
      if (isFull || entry.cursor <= wanted.since) return { latest, events: events.reverse() };
      events.push(envelopeJson(id, entry));
      bytes += byteLength(JSON.stringify(entry));
    }
    before = page.entries[0]?.cursor;
    hasOlder = page.hasOlder;
  }
  return { latest, events: events.reverse() };
}

export function sessionRoutes(limits: Settings['limits']): Hono {
  const routes = new Hono();
  const largeBody = limitBody(limits.maxMessageBytes);
  const smallBody = limitBody(SMALL_BODY_BYTES);

  const ordinaryIn = async (context: Context): Promise<Session> => {
    const session = await sessionIn(context);
    if (session.parent) throw new RestError(403, 'headless_restricted', `"${session.id}" is a subagent`);
    return session;
  };

  /** A start that fails is a result, not an error: `error` holds prose and no code. */
  const launch = async (context: Context, procedure: 'start' | 'restart'): Promise<Response> => {
    const { caller } = context.var;
    const { id, spec: config } = await ordinaryIn(context);
    const { spec } = await bodyOf<{ spec?: SessionSpec | null }>(context);
    try {
      const started: Session & { stop?: StopResult } = await caller.session[procedure]({ id, spec: spec ?? undefined });
      return context.json({ ok: true, pid: started.process?.pid, config: started.spec, stop: started.stop?.how });
    } catch (error) {
      const failure = toRestError(error);
      if (failure.status >= 500) throw failure;
      return context.json({ ok: false, error: failure.message, config }, 409);
    }
  };

  routes.get('/', async (context) => {
    const { caller } = context.var;
    const sessions = (await caller.session.list()).filter((session) => !isStoppedSubagent(session));
    return context.json({ sessions: await Promise.all(sessions.map((session) => sessionJson(caller, session))) });
  });

  routes.post('/', largeBody, async (context) => {
    const { caller } = context.var;
    const { session: id, spec } = await bodyOf<{ session: string; spec?: SessionSpec | null }>(context);
    const created = await caller.session.create({ id, spec: spec ?? undefined }).catch(failAs(400, 'invalid_session'));
    return context.json({ session: await sessionJson(caller, created) }, 201);
  });

  routes.get('/:id', async (context) =>
    context.json({ session: await sessionJson(context.var.caller, await sessionIn(context)) }),
  );

  routes.delete('/:id', async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    const discard = context.req.query('discard') === 'true';
    const failed = failAs(500, 'session_delete_failed', ['internal_error']);
    return context.json(await caller.session.delete({ id, discard }).catch(failed));
  });

  routes.post('/:id/start', largeBody, (context) => launch(context, 'start'));
  routes.post('/:id/restart', largeBody, (context) => launch(context, 'restart'));

  routes.post('/:id/stop', smallBody, async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    return context.json(await caller.session.stop({ id }));
  });

  routes.post('/:id/force-kill', smallBody, async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    const result = await caller.session.kill({ id });
    return context.json(result.how === 'not-started' ? { ok: false, error: 'the session has no process' } : result);
  });

  routes.get('/:id/events', async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    const since = countIn(context, 'since') ?? 0;
    const count = Math.min(countIn(context, 'limit') || limits.transcriptEvents, limits.transcriptEvents);
    const found = await newestEvents(caller, id, { since, count, bytes: limits.transcriptBytes });
    return context.json({ session: id, since, ...found });
  });

  routes.get('/:id/logs', async (context) => {
    const { caller } = context.var;
    const { id, process } = await ordinaryIn(context);
    const limit = Math.min(countIn(context, 'limit') || DEFAULT_LOG_LINES, MAX_LOG_LINES);
    const { lines, dropped } = await caller.session.logs({ id, limit });
    return context.json({ session: id, lines, dropped: Number(dropped), log_path: process?.logPath ?? null });
  });

  routes.get('/:id/snapshot', async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    const { stateError, ...snapshot } = await caller.session.snapshot({ id });
    return context.json({ session_id: id, ...snapshot, state_error: stateError ?? undefined });
  });

  routes.post('/:id/answer', smallBody, async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    const cursor = await bodyOf<{ source: AnswerSource; part: number; offset: number }>(context);
    const page = await caller.session.answerPage({ ...cursor, id }).catch((error: unknown) => {
      const { status, message } = toRestError(error);
      throw status === 400
        ? new RestError(400, 'invalid_arguments', message)
        : new RestError(409, 'answer_unavailable', message);
    });
    return context.json(page);
  });

  routes.post('/:id/configurations', smallBody, async (context) => {
    const { caller } = context.var;
    const { id } = await ordinaryIn(context);
    const { launchConfig, workerConfig } = await bodyOf<{ launchConfig: string; workerConfig: string }>(context);
    if (!launchConfig && !workerConfig) {
      throw new RestError(400, 'invalid_configuration', 'give launchConfig and workerConfig');
    }
    // The procedure takes either file alone, and the original's route only the pair.
    if (!launchConfig || !workerConfig) throw new RestError(400, 'bad_request', 'give launchConfig and workerConfig');
    const session = await caller.session.applyConfigs({ id, launchConfig, workerConfig });
    return context.json({ session: await sessionJson(caller, session) });
  });

  return routes;
}
