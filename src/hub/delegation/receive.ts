import { z } from 'zod';
import type { Content } from '../../../protocol/content.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { answerSourceSchema } from '../../../protocol/paging.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { byteLength, errorMessage } from '../../../protocol/text.ts';
import type { Queries } from '../link/queries.ts';
import { MAX_RESPONSE_BYTES, type RemoteCall, RemoteError, readArguments } from '../link/remote-call.ts';
import type { Child } from './children.ts';
import { type Conversation, sizeOf, type Turn } from './conversation.ts';
import type { Conversations } from './conversations.ts';
import { outcomesOf } from './outcomes.ts';
import type { Roster } from './roster.ts';

const DEFAULT_TURNS = 5;
const MAX_ANSWERS_PER_CHILD = 2;
const MAX_ANSWERS = 64;
/** Leaves room for the response's envelope. */
const MAX_RESULT_BYTES = MAX_RESPONSE_BYTES - 2048;

const count = z.int().min(0);
const sourceSchema = answerSourceSchema
  .extend({ commit_sequence: z.string().regex(/^\d{1,20}$/), fingerprint: z.string().regex(/^[0-9a-f]{64}$/i) })
  .strict();
const answerSchema = z.strictObject({ source: sourceSchema, part: count.default(0), offset: count.default(0) });
const receiveSchema = z
  .strictObject({ subagent_id: z.string().min(1), cursor: count, limit: z.int().min(1).max(10), answer: answerSchema })
  .partial()
  .refine((given) => given.subagent_id !== undefined || Object.keys(given).length === 0, 'subagent_id is missing')
  .refine(({ answer, cursor, limit }) => !answer || (cursor ?? limit) === undefined, 'answer takes no cursor or limit');

type Page = Conversation & { cursor: number; next: number; total: number };

function pageOf(conversation: Conversation, cursor: number, limit: number): Page {
  const total = conversation.turns.length;
  const turns = conversation.turns.slice(cursor, cursor + limit);
  return { ...conversation, turns, cursor, next: Math.min(cursor + limit, total), total };
}

/** Keeps only the way to the turn's last answer, which the parent can then page through. */
function hollow(turn: Turn): Turn {
  const empty = (part: Content): Content => ({
    ...part,
    raw: '',
    truncated: true,
    bytes: part.bytes ?? byteLength(part.raw),
  });
  return { ...turn, steps: turn.steps.slice(-1).map((step) => ({ ...step, content: step.content.map(empty) })) };
}

/** Cuts a snapshot down to one response: later turns first, then a lone turn's text, then the oldest outcomes. */
function fitted(status: JsonObject, child: Child, page: Page | null): JsonObject {
  const requests = outcomesOf(child);
  const result = { ...status, requests, requests_truncated: false, conversation: page };
  const isTooLarge = (): boolean => sizeOf(result) > MAX_RESULT_BYTES;
  while (page && page.turns.length > 1 && isTooLarge()) {
    Object.assign(page, { turns: page.turns.slice(0, -1), next: page.next - 1, truncated: true });
  }
  if (page && isTooLarge()) Object.assign(page, { turns: page.turns.map(hollow), truncated: true });
  for (; requests.length > 0 && isTooLarge(); result.requests_truncated = true) requests.shift();
  return result;
}

/** Shows a parent its children as they are now. It never waits for a run. */
export class Receiver {
  /** One item for each answer page that is being fetched. */
  readonly #fetching: Child[] = [];

  constructor(private readonly options: { roster: Roster; conversations: Conversations; queries: Queries }) {}

  async receive(call: RemoteCall): Promise<JsonObject> {
    const { roster, conversations } = this.options;
    const { subagent_id: id, cursor = 0, limit = DEFAULT_TURNS, answer } = readArguments(receiveSchema, call);
    if (id === undefined) return { subagents: roster.list(call).map((child) => roster.statusOf(child)) };
    const child = roster.get(call, id);
    if (!answer) {
      const page = isStoppedSubagent(child.record) ? null : pageOf(conversations.read(child), cursor, limit);
      return fitted(roster.statusOf(child), child, page);
    }
    const page = await this.#fetch(child, answer);
    call.authorise();
    const status = roster.statusOf(roster.get(call, id));
    return { ...status, requests: [], requests_truncated: false, conversation: null, answer: page };
  }

  async #fetch(child: Child, cursor: z.infer<typeof answerSchema>): Promise<JsonObject> {
    const fetching = this.#fetching;
    if (fetching.length >= MAX_ANSWERS || fetching.filter((each) => each === child).length >= MAX_ANSWERS_PER_CHILD) {
      throw new RemoteError('answer_unavailable', 'too many answer pages are being fetched; ask for one at a time');
    }
    fetching.push(child);
    try {
      return await this.options.queries.answerPage(child, cursor);
    } catch (error) {
      throw new RemoteError('answer_unavailable', errorMessage(error));
    } finally {
      fetching.splice(fetching.indexOf(child), 1);
    }
  }
}
