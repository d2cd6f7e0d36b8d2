import { basename } from 'node:path';
import { asString } from '../../../protocol/json.ts';
import { isOpen, type RequestView } from '../../../protocol/requests.ts';
import type { Session } from '../../../protocol/session.ts';
import type { TriesSummary, Try, TryState } from '../../../protocol/tries.ts';
import { agentNamedBy } from '../../agents/known.ts';
import type { Landings } from '../landing/landings.ts';
import type { Outcomes } from '../runs/outcomes.ts';
import type { SessionState } from '../sessions/session.ts';
import { sessionView } from '../sessions/view.ts';
import { numberOf } from './members.ts';

const MAX_ANSWER_LENGTH = 100_000;

export type ViewSources = { landings: Landings; outcomes: Outcomes };

function labelOf({ spec, modelOptions }: Session): string {
  const command = spec.acp?.command ?? [];
  const agent = agentNamedBy(command)?.name ?? basename(command[0] ?? '');
  const model = asString(modelOptions.model) || spec.model;
  return [agent, model].filter(Boolean).join(' · ') || (spec.workerConfig ?? spec.provider ?? 'default model');
}

function stateOf(session: Session, last: RequestView | undefined): TryState {
  if (session.pendingApprovals > 0) return 'needs-you';
  if (session.requests.some(isOpen)) {
    return session.hold && session.activeRunId === null ? session.hold.reason : 'working';
  }
  if (last?.status === 'completed') return 'completed';
  return last?.status === 'failed' || last?.state === 'rejected' ? 'failed' : 'stopped';
}

export function summaryOf(id: string, members: SessionState[]): TriesSummary {
  const record = members[0]?.record;
  return {
    id,
    title: record?.title ?? id,
    repository: record?.checkout?.repository ?? '',
    createdAt: record?.createdAt ?? 0,
    sessionIds: members.map((session) => session.id),
  };
}

export async function tryView({ landings, outcomes }: ViewSources, state: SessionState): Promise<Try> {
  const session = sessionView(state);
  const asked = state.requests.filter((each) => each.operation !== 'compact' && each.state !== 'withdrawn');
  const last = asked.findLast((request) => !isOpen(request));
  // A message that steered a run shares it with the one that began it.
  const runs = [...Map.groupBy(asked, ({ runId }) => runId)].flatMap(([runId, [first]]) =>
    runId && first ? first : [],
  );
  const lengths = runs.map(({ settledAt, endedAt }) => (settledAt && endedAt ? endedAt - settledAt : 0));
  const tryState = stateOf(session, last);
  const isHeld = tryState === session.hold?.reason;
  const view = {
    sessionId: session.id,
    number: numberOf(state),
    label: labelOf(session),
    state: tryState,
    error: (isHeld ? session.hold?.message : last?.detail) ?? '',
    durationMs: lengths.reduce((sum, length) => sum + length, 0),
    runningSince: runs.find(isOpen)?.settledAt ?? null,
    cost: session.cost,
    changes: session.changes,
    check: landings.verdictOf(state),
    landing: landings.stateOf(state),
    hasLanded: Boolean(session.checkout?.landed),
  };
  const answer = last ? (await outcomes.answerOf(state, last)).answer : '';
  return { ...view, answer: answer.slice(0, MAX_ANSWER_LENGTH) };
}
