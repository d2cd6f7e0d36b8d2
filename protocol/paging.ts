/** Joins the pages of a worker's `history` and `answer` replies. `fetch` sends one query and resolves with its data. */
import { z } from 'zod';
import type { Content } from './content.ts';
import { readContent } from './read-events.ts';
import { byteLength } from './text.ts';
import type { AnswerSource, History, HistoryTurn } from './worker-data.ts';

export const MAX_HISTORY_BYTES = 8 * 1024 * 1024;
export const MAX_ANSWER_BYTES = 16 * 1024 * 1024;
const MAX_PAGES = 4096;

/** The pages of one load do not belong together. Starting again may help. */
export class PagesDisagree extends Error {}

const count = z.int().min(0);
const content = z.unknown().transform(readContent);
const execution = z.object({ worker_id: z.string(), request_id: z.string(), run_id: z.string() });

export const answerSourceSchema = z.object({
  worker_id: z.string().max(128),
  turn: count,
  step: count,
  commit_sequence: z.string().max(20),
  fingerprint: z.string().max(64),
});

const stepSchema = z.object({
  index: count,
  content,
  tool_calls: count.default(0),
  omitted_parts: count.default(0),
  reasoning: z
    .unknown()
    .transform((part) => readContent([part])[0])
    .optional(),
  commit_sequence: z.string().optional(),
  execution: execution.optional(),
  answer_source: answerSourceSchema.optional(),
});

const historyPageSchema = z.object({
  revision: z.number(),
  start: count,
  step: count.default(0),
  next: count,
  next_step: count.default(0),
  total: count,
  turns: z.array(
    z.object({
      index: count,
      user: content,
      omitted_user_parts: count.default(0),
      omitted_steps: count.default(0),
      steps: z.array(stepSchema),
      source: execution.optional(),
      internal_input: z.string().optional(),
    }),
  ),
});

const answerPageSchema = z.object({
  part: count,
  offset: count,
  next_part: count,
  next_offset: count,
  done: z.boolean(),
  type: z.string(),
  modality: z.string(),
  raw: z.string(),
});

function readPage<Page>(schema: z.ZodType<Page>, data: unknown): Page {
  const page = schema.safeParse(data);
  if (!page.success) throw new PagesDisagree(`a page is malformed at "${page.error.issues[0]?.path.join('.')}"`);
  return page.data;
}

/** Resolves only if every page has the same revision and total and moves the cursor forward. */
export async function joinHistoryPages(
  workerId: string,
  fetch: (cursor: { start: number; step: number; limit: number }) => Promise<unknown>,
): Promise<History> {
  const held: { turn: HistoryTurn; bytes: number }[] = [];
  let heldBytes = 0;
  let truncated = false;
  let first: { revision: number; total: number } | undefined;
  let [start, step] = [0, 0];
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = readPage(historyPageSchema, await fetch({ start, step, limit: 10 }));
    first ??= { revision: page.revision, total: page.total };
    if (page.revision !== first.revision || page.total !== first.total) throw new PagesDisagree('the history changed');
    if (page.start !== start || page.step !== step) throw new PagesDisagree('a page starts in the wrong place');
    for (const turn of page.turns) {
      const bytes = byteLength(JSON.stringify(turn));
      const last = held.at(-1);
      heldBytes += bytes;
      if (last?.turn.index !== turn.index) held.push({ turn, bytes });
      else {
        const known = last.turn.steps.at(-1)?.index ?? -1;
        last.turn.steps.push(...turn.steps.filter((each) => each.index > known));
        last.turn.omitted_steps = turn.omitted_steps;
        last.bytes += bytes;
      }
    }
    for (; heldBytes > MAX_HISTORY_BYTES; truncated = true) heldBytes -= held.shift()?.bytes ?? heldBytes;
    if (page.next === page.total && page.next_step === 0) {
      return { workerId, ...first, turns: held.map(({ turn }) => turn), truncated };
    }
    const movesForward = page.next > start || (page.next === start && page.next_step > step);
    if (!movesForward || page.next > page.total) throw new PagesDisagree('a page does not move forward');
    [start, step] = [page.next, page.next_step];
  }
  throw new PagesDisagree(`the history has more than ${MAX_PAGES} pages`);
}

/** Offsets are UTF-8 bytes, and start again at 0 in each part. */
export async function joinAnswer(
  source: AnswerSource,
  fetch: (cursor: { source: AnswerSource; part: number; offset: number }) => Promise<unknown>,
): Promise<Content[]> {
  const parts: Content[] = [];
  let [part, offset, bytes] = [0, 0, 0];
  for (let pages = 0; pages < MAX_PAGES && bytes <= MAX_ANSWER_BYTES; pages++) {
    const page = readPage(answerPageSchema, await fetch({ source, part, offset }));
    if (page.part !== part || page.offset !== offset) throw new PagesDisagree('a page starts in the wrong place');
    parts[part] = { type: page.type, modality: page.modality, raw: (parts[part]?.raw ?? '') + page.raw };
    if (page.done) return parts;
    const size = byteLength(page.raw);
    bytes += size;
    if (page.next_part === part + 1) [part, offset] = [part + 1, 0];
    else if (page.next_part === part && size > 0 && page.next_offset === offset + size) offset = page.next_offset;
    else throw new PagesDisagree('a page does not move forward');
  }
  throw new PagesDisagree(`the answer is larger than ${MAX_ANSWER_BYTES} bytes`);
}
