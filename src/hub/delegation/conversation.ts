/** A child's conversation as its parent reads it: the worker's last history, plus what the log has gained since. */
import type { Content } from '../../../protocol/content.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { readEvent, type WorkerEvent } from '../../../protocol/events.ts';
import { answerSourceSchema } from '../../../protocol/paging.ts';
import type { AnswerSource, Execution, History } from '../../../protocol/worker-data.ts';
import { primaryParts } from './primary.ts';

const HISTORY_STEPS = 32;

export type Step = { index: number; content: Content[]; answer_source?: AnswerSource };
export type Turn = {
  index: number;
  request_id?: string;
  user: Content[];
  steps: Step[];
  internal_input?: string;
  source?: Execution;
};

export type Conversation = {
  revision: number;
  worker_id: string;
  turns: Turn[];
  /** Older content was left out to fit a limit. */
  truncated: boolean;
  /** Events were lost, and no history has made up for them yet. */
  incomplete: boolean;
  /** It has not been compared with the worker's history since it last changed. */
  stale: boolean;
  refreshed_at: string | null;
};

/** A conversation that accounts for every entry up to `cursor`. */
export type Baseline = { conversation: Conversation; cursor: number };

export function sizeOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** Drops the oldest turns, then the oldest steps. The newest step always stays. */
function bounded(conversation: Conversation, maxBytes: number): Conversation {
  const turns = [...conversation.turns];
  let excess = sizeOf(turns) - maxBytes;
  if (excess <= 0) return conversation;
  while (excess > 0 && turns.length > 1) excess -= sizeOf(turns.splice(0, 1)) - 1;
  const steps = [...(turns[0]?.steps ?? [])];
  while (excess > 0 && steps.length > 1) excess -= sizeOf(steps.splice(0, 1)) - 1;
  const kept = turns.map((turn, index) => (index === 0 ? { ...turn, steps } : turn));
  return { ...conversation, turns: kept, truncated: true };
}

export function conversationOf(history: History, maxBytes: number, now: Date): Conversation {
  const turns = history.turns.map(
    ({ index, user, steps, source, internal_input }): Turn => ({
      index,
      request_id: source?.request_id,
      user: primaryParts(user, maxBytes),
      steps: steps.slice(-HISTORY_STEPS).map(({ index, content, answer_source }) => ({
        index,
        content: primaryParts(content, maxBytes),
        answer_source,
      })),
      ...(internal_input !== undefined && { internal_input, source }),
    }),
  );
  const truncated = history.truncated || history.turns.some(({ steps }) => steps.length > HISTORY_STEPS);
  const state = { truncated, incomplete: false, stale: false, refreshed_at: now.toISOString() };
  return bounded({ revision: history.revision, worker_id: history.workerId, turns, ...state }, maxBytes);
}

/** Returns whether the event changed the turns. */
function apply(turns: Turn[], event: WorkerEvent, user: Content[], maxBytes: number): boolean {
  const last = turns.at(-1);
  const turn: Turn = { index: (last?.index ?? -1) + 1, request_id: event.requestId, user, steps: [] };
  switch (event.name) {
    case 'input_committed':
      turns.push(turn);
      return true;
    case 'model_response': {
      if (!last) turns.push(turn);
      const { steps } = last ?? turn;
      const index = Math.max((steps.at(-1)?.index ?? -1) + 1, event.index ?? 0);
      const answer_source = answerSourceSchema.safeParse(event.source).data;
      steps.push({ index, content: primaryParts(event.content, maxBytes), answer_source });
      return true;
    }
    case 'compact_finished': {
      turns.length = 0;
      if (!event.automatic) return true;
      const source = { worker_id: event.workerId, request_id: event.requestId, run_id: event.runId };
      turns.push({ ...turn, index: 0, user: [], internal_input: 'auto_compact_continue', source });
      return true;
    }
    default:
      return false;
  }
}

/** `entries` is all that is kept: an input may be older than the baseline, and the turn that it starts newer. */
export function extend(baseline: Baseline, entries: Entry[], maxBytes: number): Conversation {
  const conversation = structuredClone(baseline.conversation);
  const inputs = new Map<string, Content[]>();
  for (const entry of entries) {
    if (entry.kind === 'input') inputs.set(entry.requestId, primaryParts(entry.content, maxBytes));
    if (entry.cursor <= baseline.cursor) continue;
    const event = entry.kind === 'event' ? readEvent(entry) : undefined;
    const wereShed = event?.name === 'run_finished' && event.omittedEvents > 0;
    if (entry.kind === 'gap' || wereShed) Object.assign(conversation, { incomplete: true, stale: true });
    if (!event || !apply(conversation.turns, event, inputs.get(event.requestId) ?? [], maxBytes)) continue;
    Object.assign(conversation, { revision: conversation.revision + 1, worker_id: event.workerId, stale: true });
  }
  return bounded(conversation, maxBytes);
}
