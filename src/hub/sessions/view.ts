import { isOpen } from '../../../protocol/requests.ts';
import { hideInSpec } from '../../../protocol/secret-text.ts';
import type { Session, SessionStatus } from '../../../protocol/session.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { checkoutView } from './checkout-record.ts';
import { isAlive, processView } from './process-record.ts';
import { requestView } from './request-record.ts';
import { isStartedElsewhere, type SessionState } from './session.ts';
import { spendOf } from './tally.ts';

const VIEWS_IN_A_TURN = 250;

export function sessionStatus(session: SessionState): SessionStatus {
  const { record, live, progress, requests } = session;
  const { process, hold } = record;
  if (isStoppedSubagent(record)) return 'stopped';
  const hasWork = requests.some((request) => isOpen(request) && (hold === null || request.state !== 'queued'));
  if (process?.state === 'stopping') {
    if (!process.automatic) return 'stopping';
    return hasWork ? 'starting' : 'asleep';
  }
  if (live.connected) return hasWork || live.activeRunId !== null ? 'working' : 'idle';
  if (isAlive(process)) return (progress.lastEvent?.at ?? 0) > process.startedAt ? 'disconnected' : 'starting';
  if (live.waitingForWorker) return 'starting';
  if (hold) return hold.reason;
  if (isStartedElsewhere(session)) return 'disconnected';
  if (hasWork) return 'starting';
  return record.process?.state === 'failed' ? 'failed' : 'asleep';
}

/** The views of many sessions, of which some may have to be read from the disk. Sockets are served meanwhile. */
export async function sessionViews(sessions: SessionState[]): Promise<Session[]> {
  const views: Session[] = [];
  for (const [index, session] of sessions.entries()) {
    if (index > 0 && index % VIEWS_IN_A_TURN === 0) await new Promise(setImmediate);
    if (!session.deleted) views.push(sessionView(session));
  }
  return views;
}

/** What operators see: no token, and none of the spec's secrets. */
export function sessionView(session: SessionState): Session {
  const { id, record, progress, live } = session;
  const { parent, tries } = record;
  return {
    id,
    title: record.title,
    archived: record.archived,
    status: sessionStatus(session),
    parent: parent && {
      sessionId: parent.sessionId,
      lifecycle: parent.lifecycle,
      error: parent.error,
      task: parent.task,
    },
    tries: tries && { id: tries.id, number: tries.number, count: tries.count },
    createdAt: record.createdAt,
    spec: hideInSpec(record.spec),
    checkout: record.checkout && checkoutView(record.checkout),
    changes: record.tracking?.summary ?? null,
    confirmMode: record.confirmMode,
    modelOptions: record.modelOptions,
    hold: record.hold,
    startedElsewhere: isStartedElsewhere(session),
    ...live,
    sandbox: record.abilities?.sandbox ?? null,
    lastRunId: progress.lastRunId,
    lastRunFailed: progress.lastRunFailed,
    lastFailure: progress.lastFailure,
    cost: spendOf(progress.cost),
    runCost: spendOf(progress.runCost),
    context: progress.context,
    lastEvent: progress.lastEvent,
    attentionCursor: progress.attentionCursor,
    process: record.process && processView(record.process),
    requests: session.requests.map(requestView),
    stats: { ...progress.stats },
  };
}
