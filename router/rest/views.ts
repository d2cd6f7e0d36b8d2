/** The router's results in the REST API's spelling: snake_case keys and ISO times. */

import type { Approval } from '../../protocol/approvals.ts';
import type { EntryOf } from '../../protocol/entries.ts';
import { isKnownEvent } from '../../protocol/events.ts';
import type { JsonObject } from '../../protocol/json.ts';
import type { RequestView } from '../../protocol/requests.ts';
import type { ProcessView, Session } from '../../protocol/session.ts';
import { byteLength } from '../../protocol/text.ts';
import type { OutputTail } from '../../src/hub/launch/interface/launcher.ts';
import type { Caller } from '../caller.ts';

export function isoTime(at: number | null | undefined): string | null {
  return typeof at === 'number' ? new Date(at).toISOString() : null;
}

function processJson(process: ProcessView, output: Omit<OutputTail, 'path'>): JsonObject {
  return {
    // `stop_requested` tells the two apart here.
    state: process.state === 'stopped' ? 'exited' : process.state,
    pid: process.pid,
    started_at: isoTime(process.startedAt),
    exited_at: isoTime(process.exitedAt),
    exit_code: process.exitCode,
    signal: process.signal,
    error: process.error,
    stop_requested: process.stopRequested,
    command: process.command,
    args: process.args,
    cwd: process.cwd,
    process_group_killed: process.processGroupKilled,
    log_path: process.logPath,
    log_lines: output.lines.length,
    log_dropped: Number(output.dropped),
    // The worker writes its own log file, so the hub has no queue to overflow and no write to fail.
    log_truncated_bytes: 0,
    file_log_dropped: 0,
    file_log_failed: false,
  };
}

function confirmationJson(approval: Approval, { identity }: Session): JsonObject {
  return {
    confirmation_id: approval.confirmationId,
    session_id: approval.sessionId,
    worker_id: approval.workerId,
    run_id: approval.runId,
    state: approval.state,
    verified: approval.state === 'pending',
    identity_state: identity.state,
    call: approval.call,
    received_at: isoTime(approval.receivedAt),
    deadline_at: isoTime(approval.deadlineAt),
    settled_at: null,
    decision: null,
    reason: null,
  };
}

/** The REST API knows a request from its sending to its admission. */
function requestJson({ requestId, operation, state, sentAt, settledAt, detail }: RequestView): JsonObject[] {
  if (sentAt === null) return [];
  const isFinished = state === 'finished';
  const times = { sent_at: isoTime(sentAt), settled_at: isoTime(settledAt) };
  return [
    {
      request_id: requestId,
      operation,
      state: isFinished ? 'admitted' : state,
      ...times,
      detail: isFinished ? '' : detail,
    },
  ];
}

/** What a subagent shows in place of its launch details, which are its parent's business. */
const HIDDEN_LAUNCH = { command: 'worker', args: [], cwd: '', logPath: null };

async function subagentJson(
  caller: Caller,
  { id, parent, confirmMode, lastEvent, activeRunId }: Session,
): Promise<JsonObject> {
  return {
    parent: parent?.sessionId,
    lifecycle: parent?.lifecycle,
    policy: confirmMode,
    ...(await caller.subagent.health({ id })),
    observed_at: isoTime(lastEvent?.at),
    active: activeRunId !== null,
  };
}

export async function sessionJson(caller: Caller, session: Session): Promise<JsonObject> {
  const { id, parent, process, identity } = session;
  const output = parent || !process ? { lines: [], dropped: false } : await caller.session.logs({ id });
  const approvals = (await caller.approval.list()).filter((approval) => approval.sessionId === id);
  return {
    session_id: id,
    kind: parent ? 'headless' : 'ordinary',
    ...(parent && { subagent: await subagentJson(caller, session) }),
    created_at: isoTime(session.createdAt),
    spec: parent ? {} : session.spec,
    connected: session.connected,
    worker_capabilities: session.worker?.capabilities ?? null,
    identity: { state: identity.state, worker_id: identity.workerId, since: isoTime(identity.since) },
    // Here the first worker is not counted, only those that followed it.
    stats: { ...session.stats, incarnations: Math.max(0, session.stats.incarnations - 1) },
    last_run_id: session.lastRunId,
    last_event_at: isoTime(session.lastEvent?.at),
    last_event: session.lastEvent?.name ?? null,
    process: process && processJson({ ...process, ...(parent && HIDDEN_LAUNCH) }, output),
    requests: parent ? [] : session.requests.flatMap(requestJson),
    confirmations: approvals.map((approval) => confirmationJson(approval, session)),
  };
}

export function envelopeJson(sessionId: string, entry: EntryOf<'event'>): JsonObject {
  const raw = {
    type: 'event',
    event: entry.event,
    session_id: sessionId,
    worker_id: entry.workerId,
    request_id: entry.requestId,
    run_id: entry.runId,
    sequence: entry.sequence,
  };
  const sent = { ...raw, data: entry.data };
  return {
    ...sent,
    known: isKnownEvent(entry.event),
    bytes: byteLength(JSON.stringify(sent)),
    raw,
    received_at: isoTime(entry.at),
    hub_sequence: entry.cursor,
    issues: entry.issues ?? [],
  };
}
