/** Answers to the read-only queries. Both throw for a query that cannot be answered. */
import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { AnswerPage, AnswerSource, HistoryPage, HistoryStep, HistoryTurn } from '../../../protocol/worker-data.ts';
import { encodedSize, REASONING_BYTES, shortenPart, shortenParts } from '../wire/display.ts';
import { check, requestId, withoutKeys } from '../wire/inputs.ts';
import type { SavedState, SavedStep, SavedTurn } from './snapshot.ts';

const PAGE_BYTES = 250_000;
const HISTORY_ANSWER_BYTES = 96 * 1024;
const ANSWER_PAGE_BYTES = 32 * 1024;
const USER_PARTS = 4;

const position = z.int().min(0);

const historyQuery = z.object({
  request_id: requestId,
  start: position.default(0),
  step: position.default(0),
  limit: z.int().min(1).max(10).default(10),
  ...withoutKeys('content', 'options'),
});

const answerQuery = z.strictObject({
  operation: z.literal('answer'),
  request_id: requestId,
  source: z.strictObject({
    worker_id: z.string(),
    turn: position,
    step: position,
    commit_sequence: z.string(),
    fingerprint: z.string(),
  }),
  part: position.default(0),
  offset: position.default(0),
});

export type PageSource = { state: SavedState; revision: number };

export function answerSource(workerId: string, turn: number, index: number, step: SavedStep): AnswerSource {
  const hash = createHash('sha256');
  for (const { raw } of step.model_response.content) hash.update(`${raw.length}:`).update(raw);
  const { commit_sequence } = step;
  return { worker_id: workerId, turn, step: index, commit_sequence, fingerprint: hash.digest('hex') };
}

function historyTurn(turn: SavedTurn, index: number): HistoryTurn {
  const parts = turn.internal_input ? [] : turn.user_input.content;
  return {
    index,
    user: parts
      .slice(0, USER_PARTS)
      .map(({ type, modality, raw }) => shortenPart({ type, modality, raw }, type === 'text' ? 4096 : 2048)),
    omitted_user_parts: Math.max(0, parts.length - USER_PARTS),
    omitted_steps: 0,
    steps: [],
    source: turn.source,
    internal_input: turn.internal_input,
  };
}

function historyStep(step: SavedStep, source: AnswerSource): HistoryStep {
  const { content, reasoning, invokes = [] } = step.model_response;
  return {
    index: source.step,
    ...shortenParts(content, HISTORY_ANSWER_BYTES),
    tool_calls: invokes.length,
    reasoning: reasoning && shortenPart(reasoning, REASONING_BYTES),
    commit_sequence: step.commit_sequence,
    execution: step.execution,
    answer_source: source,
  };
}

export function historyPage({ state, revision }: PageSource, workerId: string, data: unknown): HistoryPage {
  const query = check(historyQuery, data);
  const total = state.turns.length;
  const start = Math.min(query.start, total);
  if (query.step > 0 && query.step >= (state.turns[start]?.agent_loop_step.length ?? 0)) {
    throw new Error(`turn ${start} has no step ${query.step}`);
  }
  const { request_id, step } = query;
  const page: HistoryPage = { request_id, revision, start, step, next: start, next_step: step, total, turns: [] };

  // One turn's input and one step always fit together, so every page moves the cursor.
  let room = PAGE_BYTES;
  for (const turn of state.turns.slice(start, start + query.limit)) {
    const shown = historyTurn(turn, page.next);
    room -= encodedSize(shown);
    if (room < 0) break;
    for (const each of turn.agent_loop_step.slice(page.next_step)) {
      const entry = historyStep(each, answerSource(workerId, page.next, page.next_step, each));
      room -= encodedSize(entry) + 1;
      if (room < 0) break;
      shown.steps.push(entry);
      page.next_step += 1;
    }
    shown.omitted_steps = turn.agent_loop_step.length - page.next_step;
    if (shown.omitted_steps === 0 || shown.steps.length > 0) page.turns.push(shown);
    if (shown.omitted_steps > 0) break;
    page.next += 1;
    page.next_step = 0;
  }
  return page;
}

export function answerPage({ state }: PageSource, workerId: string, data: unknown): AnswerPage {
  const { request_id, source, part, offset } = check(answerQuery, data);
  const step = state.turns[source.turn]?.agent_loop_step[source.step];
  if (!step || !Bun.deepEquals(source, answerSource(workerId, source.turn, source.step, step))) {
    throw new Error('this answer source has expired; load the history for a fresh one');
  }
  const parts = step.model_response.content;
  const content = parts[part];
  if (!content || content.type === 'binary') throw new Error(`the answer has no text part ${part}`);

  const bytes = Buffer.from(content.raw);
  const splitsCharacter = (at: number): boolean => ((bytes[at] ?? 0) & 0xc0) === 0x80;
  if (offset > bytes.length || splitsCharacter(offset)) throw new Error(`offset ${offset} starts no character`);
  let end = Math.min(offset + ANSWER_PAGE_BYTES, bytes.length);
  while (splitsCharacter(end)) end -= 1;
  const next_part = end === bytes.length ? part + 1 : part;
  return {
    request_id,
    source,
    part,
    offset,
    next_part,
    next_offset: end,
    total_parts: parts.length,
    bytes: bytes.length,
    done: next_part === parts.length,
    type: content.type,
    modality: content.modality,
    raw: bytes.toString('utf8', offset, end),
  };
}
