/** The one interface behind which each model API stands. */
import type { ModelDelta } from '../../../protocol/extensions.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import type { Endpoint } from './endpoint.ts';

export type Attachment = { type: 'image' | 'document'; url: string; detail?: unknown };
export type Part = { type: 'text'; text: string } | Attachment;

/** A call together with its result, so that neither can be sent without the other. */
export type AnsweredCall = {
  id: string;
  name: string;
  input: JsonObject;
  /** The result. Its first part is text that is not blank. */
  output: Part[];
  failed: boolean;
  /** What Gemini sent with this call, and needs back. */
  signature?: unknown;
};

export type UserMessage = { role: 'user'; parts: Part[] };

/** It has text or calls. `replay` is what this same model asked to get back with it. */
export type AssistantMessage = {
  role: 'assistant';
  text: string;
  reasoning: string;
  calls: AnsweredCall[];
  replay?: JsonObject;
};

export type Message = UserMessage | AssistantMessage;
export type ToolDefinition = { name: string; description: string; parameters: JsonObject };

/** It begins with the user, no text in it is blank, and it ends with the user or with results. */
export type Prompt = { system: string; tools: ToolDefinition[]; messages: Message[] };

/** `prompt` includes both cached counts. `usd` is the provider's own figure. */
export type TokenUsage = { prompt: number; generated: number; cacheRead: number; cacheWrite: number; usd?: number };

/** `cut`: by the output limit. `full`: by the context window. `failed` may pass by itself. */
export type Ending = 'done' | 'cut' | 'full' | 'withheld' | 'failed' | 'unknown';

export type Reply = {
  text: string;
  reasoning: string;
  calls: Call[];
  ending: Ending;
  /** The provider's own word for the ending. */
  reason: string;
  usage?: TokenUsage;
  /** The model that answered, where the name that was asked for is an alias. */
  model: string;
  replay?: JsonObject;
  /** Ollama cuts a long prompt without saying so, which makes it worth knowing under any address. */
  isOllama?: boolean;
};

/** Folds the events of one stream into a reply. */
export type ReplyReader = {
  /** Returns the text that this event adds. Throws `StreamError` for one that reports a failure. */
  add(event: JsonObject): ModelDelta;
  /** Whether the provider has said how the reply ends. */
  readonly hasEnding: boolean;
  /** Whether nothing more can follow. */
  readonly isOver: boolean;
  finish(): Reply;
};

/** What a request says besides its prompt. */
export type Asking = {
  model: string;
  effort: string | undefined;
  /** Is the same for every request of one conversation. */
  cacheKey: string;
  /** The names among the API's `extras` that this server has refused. */
  without: ReadonlySet<string>;
};

export type ModelApi = {
  attachments: Attachment['type'][];
  /** The IDs that it takes for a call which it made itself. */
  callId: RegExp;
  /** Whether a reply's signed reasoning is void once anything before it differs. */
  signsPrefix: boolean;
  /** Fields that are sent unasked and can be done without, each with the words by which a refusal names it. */
  extras: Record<string, RegExp>;
  body(prompt: Prompt, asking: Asking, endpoint: Endpoint): JsonObject;
  reader(tools: string[], endpoint: Endpoint): ReplyReader;
};

/** An error inside a reply that began with status 200. */
export class StreamError extends Error {
  constructor(readonly given: unknown) {
    super('the provider reported an error');
  }
}
