import { z } from 'zod';
import { confirmModeSchema, modelOptionsSchema } from '../../../protocol/content.ts';
import { requestViewSchema } from '../../../protocol/request-schemas.ts';
import type { RequestView } from '../../../protocol/requests.ts';
import { parseRecord } from './stored.ts';

/** Ended requests that a session lists. */
export const ENDED_KEPT = 20;

const cursor = z.int().nullable().default(null);

/** A request as it is stored. Its words are kept beside it until the worker has them. */
export const requestRecordSchema = requestViewSchema.extend({
  /** A mode that came with it and waits for its admission. */
  confirmMode: confirmModeSchema.nullable().default(null),
  /** Model choices that came with it, which become the session's at its admission. */
  modelOptions: modelOptionsSchema.nullable().default(null),
  /** The worker that it was last sent to, and whether that one keeps a journal of what it admits. */
  workerId: z.string().default(''),
  isJournalled: z.boolean().default(false),
  /** Its end was concluded from the worker's death or silence, and a late event may correct it. */
  isInferred: z.boolean().default(false),
  /** Its `input` entry, the newest entry at its end, and its last response if that made no calls. */
  firstCursor: cursor,
  lastCursor: cursor,
  answerCursor: cursor,
  tokens: z.object({ prompt: z.number(), generated: z.number(), cache_hit: z.number() }).nullable().default(null),
  /** `null` while nothing has been charged to its run. */
  cost: z.object({ usd: z.number().nullable(), partial: z.boolean() }).nullable().default(null),
  /** What a subagent's compaction left, for its parent. */
  summary: z.string().nullable().default(null),
});
export type RequestRecord = Readonly<z.infer<typeof requestRecordSchema>>;

export function parseRequest(sessionId: string, text: string): RequestRecord {
  return parseRecord(requestRecordSchema, text, `a request of session "${sessionId}"`);
}

export function requestView(record: RequestRecord): RequestView {
  const { requestId, operation, delivery, follows, state, preview, runId, status, detail } = record;
  const { queuedAt, sentAt, settledAt, endedAt } = record;
  return {
    requestId,
    operation,
    delivery,
    follows,
    state,
    preview,
    queuedAt,
    sentAt,
    settledAt,
    endedAt,
    runId,
    status,
    detail,
    isRecalled: record.isRecalled,
  };
}
