/** Rows in words, for the panel and for exports. */

import { answerText } from '../answer-text.ts';
import type { Decider } from '../approvals.ts';
import { asArray, asObject, asString } from '../json.ts';
import { isOpen } from '../requests.ts';
import type { Session } from '../session.ts';
import { sessionName } from '../session-name.ts';
import { quoteWord } from '../shell-quoting.ts';
import { QUESTION_TOOL } from '../tool-names.ts';
import { type ToolEntry, toolNamed } from '../tools.ts';
import type { Call } from '../worker-data.ts';
import { connectionOf, isConnectionRow } from './confined.ts';
import type { CallConfirmation, OutcomeRow, ToolRow } from './rows.ts';

/** `allowed` is for a connection, and for a log that keeps confirmations but no results; `unknown` for a result that never came. */
export type ToolStatus =
  'asking' | 'running' | 'done' | 'failed' | 'denied' | 'cancelled' | 'skipped' | 'allowed' | 'unknown';

export function toolStatus(row: ToolRow): ToolStatus {
  const { result } = row;
  const last = row.confirmations.at(-1);
  if (isConnectionRow(row) && !last?.verdict) return 'asking';
  if (result?.skipped) return 'skipped';
  if (result?.extras.status === 'cancelled' || last?.verdict?.decidedBy.by === 'cancel') return 'cancelled';
  const stage = result?.error?.stage;
  if (result && stage === undefined) return 'done';
  if (result && stage !== 'unknown') return stage === 'security_check' ? 'denied' : 'failed';
  // Nobody refused it: the question ended with its socket, and a worker that lives asks again.
  const by = last?.verdict?.decidedBy.by;
  if (by === 'disconnect' || by === 'stop' || by === 'shutdown') return row.open ? 'running' : 'skipped';
  if (last?.verdict?.decision === 'denied') return 'denied';
  if (last?.verdict && !row.proposed && !row.open) return 'allowed';
  if (!row.open) return 'unknown';
  return last && !last.verdict ? 'asking' : 'running';
}

/** What became of a command that outlived its call, or `""` for any other call. */
export function describeBackground({ background }: ToolRow): string {
  switch (background?.state) {
    case undefined:
      return '';
    case 'running':
      return 'The command was left running in the background.';
    case 'worker-ended':
      return 'The command was left running, and its worker has since ended.';
    case 'ended': {
      const code = background.exitCode === null ? '' : ` with exit code ${background.exitCode.slice(0, 12)}`;
      return `The command was left running, and has since ended${code}.`;
    }
  }
}

/** Tools that only the C++ worker has, and that no rule needs to know. */
const UNCATALOGUED: ReadonlyMap<string, ToolEntry> = new Map([
  ['ask_user', { kind: 'other', action: 'Ask', target: ['question'] }],
  ['auto_compact', { kind: 'other', action: 'Compact context' }],
]);

const USUAL_TARGETS = ['command', 'path', 'filePath', 'file_path', 'pattern', 'query', 'url', 'description'];

/** A call in one line. The target is a hint: it may leave arguments out. */
export function describeCall(call: Call): { action: string; target: string } {
  const values = asObject(call.arguments);
  const known = toolNamed(call.name) ?? UNCATALOGUED.get(call.name);
  if (!known || known.isAgentKind) {
    const usual = USUAL_TARGETS.map((name) => asString(values[name])).find(Boolean);
    const title = asString(call.extras?.title);
    return { action: call.name || 'Unnamed tool', target: usual ?? (title === call.name ? '' : title) };
  }
  const { action } = known;
  const connection = connectionOf(call);
  if (connection) return { action, target: `${connection.destination} for ${connection.command}` };
  if (call.name === QUESTION_TOOL) {
    const texts = asArray(values.questions).map((question) => asString(asObject(question).text));
    return { action, target: texts.join(' ') };
  }
  const names = known.target ?? known.command ?? known.paths ?? [];
  const task = call.name === 'subagent_send' && asString(asObject(asArray(values.content)[0]).raw);
  if (task) return { action, target: `${sessionName(asString(values.subagent_id))}: ${task}` };
  const words = names.flatMap((name) => [
    name === 'subagent_id' ? sessionName(asString(values[name])) : asString(values[name]),
    ...asArray(values[name]).map(asString).map(quoteWord),
  ]);
  return { action, target: words.filter(Boolean).join(' ') };
}

function describeDecider(decider: Decider): string {
  switch (decider.by) {
    case 'operator':
      return `by ${decider.actor?.name ?? 'the operator'}`;
    case 'rule':
      return `by a rule: ${decider.description}`;
    case 'mode':
      return 'by the session’s confirmation mode';
    case 'child-policy':
      return 'by the subagent’s policy';
    case 'deadline':
      return 'because nobody answered in time';
    case 'identity':
      return 'because the worker’s identity could not be verified';
    case 'disconnect':
      return 'because the worker stopped waiting';
    case 'cancel':
      return 'with its run';
    case 'stop':
      return 'because its worker was stopped';
    case 'shutdown':
      return 'because the hub shut down';
    case 'storage':
      return 'because the hub could not record it';
  }
}

const UNANSWERED: Partial<Record<Decider['by'], string>> = {
  cancel: 'Cancelled',
  disconnect: 'Withdrawn',
  stop: 'Withdrawn',
  shutdown: 'Interrupted',
};

/** The question ended without anyone having refused the call. */
export function isUnanswered({ by }: Decider): boolean {
  return by in UNANSWERED;
}

/** Why a call was allowed or denied, the operator's own words if any, and any doubt that the worker heard. */
export function describeConfirmation(confirmation: CallConfirmation): {
  summary: string;
  reason: string;
  doubt: string;
} {
  const { verdict, delivery } = confirmation;
  if (!verdict) return { summary: 'Confirmation requested', reason: '', doubt: '' };
  const { by } = verdict.decidedBy;
  const doubts = { unknown: 'The worker may not have received this.', 'not-sent': 'This never reached the worker.' };
  const refusal = UNANSWERED[by] ?? 'Denied';
  const wasWithdrawn = isUnanswered(verdict.decidedBy);
  const approval = verdict.answers ? 'Answered' : 'Approved';
  const ownWords = verdict.answers?.map(answerText).join(' | ') ?? verdict.reason;
  return {
    summary: `${verdict.decision === 'approved' ? approval : refusal} ${describeDecider(verdict.decidedBy)}`,
    reason: by === 'operator' && ownWords !== 'operator decision' ? ownWords : '',
    doubt: !wasWithdrawn && (delivery === 'unknown' || delivery === 'not-sent') ? doubts[delivery] : '',
  };
}

export function describeOutcome(row: OutcomeRow): string {
  switch (row.status) {
    case 'completed':
      return 'Completed';
    case 'cancelled':
      return 'Cancelled';
    case 'exchange_limit':
      return 'Stopped at the limit of model exchanges';
    case 'unknown':
      return row.cutOff ? 'The run was cut off' : 'Outcome unknown';
    case 'failed':
      if (row.failure?.operation === 'compact') return 'Compaction failed; the conversation is unchanged';
      if (row.failure?.operation === 'auto_compact') return 'Automatic compaction failed';
      return row.failure?.stage === 'model_request' ? 'The model request failed' : 'The run failed';
  }
}

type RunState = Pick<Session, 'status' | 'connected' | 'identity' | 'lastRunId' | 'requests' | 'spec'>;

function leftWorkUndone({ status, failure, cutOff }: OutcomeRow): boolean {
  if (cutOff || status === 'exchange_limit') return true;
  return failure?.stage === 'model_request' && failure.canContinue && failure.operation !== 'compact';
}

/** Continue is good advice for the latest run, while nothing else waits and its conversation still exists. */
export function canContinue(row: OutcomeRow, session: RunState): boolean {
  const isSameWorker = session.connected && session.identity.workerId === row.workerId;
  const isSaved = session.spec.persistence?.enabled !== false && session.spec.restore !== 'never';
  const isFree = session.status !== 'working' && session.status !== 'disconnected' && !session.requests.some(isOpen);
  return leftWorkUndone(row) && session.lastRunId === row.runId && isFree && (isSameWorker || isSaved);
}
