/**
 * The one place where a stored conversation becomes a prompt that a strict provider accepts, whatever the user, the
 * model or a kill left in it. It is pure, and a conversation that grows keeps the start of its prompt, so caches hit.
 */
import type { InputPart } from '../../../protocol/content.ts';
import { asObject, asString, isObject, type JsonObject } from '../../../protocol/json.ts';
import type {
  AnsweredCall,
  AssistantMessage,
  Attachment,
  Message,
  ModelApi,
  Part,
  Prompt,
} from '../../model-api/core/api.ts';
import type { Response, SavedState, SavedStep, SavedTurn } from '../state/snapshot.ts';
import { portableTool } from './tool-schemas.ts';

/** Providers refuse two assistant messages in a row, or take a last one as text to complete. */
const GO_ON = 'Continue.';
const NO_RESULT = 'No result was recorded. The call may or may not have run.';

/** Who is to read the prompt. `origin` names its API, server and model, as it does in the replies that they gave. */
export type Audience = { api: ModelApi; origin: string };

/** What that model has refused: attachments by their keys, and signed reasoning up to a response's number. */
export type Omissions = { attachments: string[]; reasoningThrough: number };
export const NO_OMISSIONS: Omissions = { attachments: [], reasoningThrough: 0 };

/** `closing` is a last user message that is no part of the conversation. */
export type HistorySource = { system: string; tools: SavedState['tools']; turns: SavedTurn[]; closing?: string };

export type History = {
  prompt: Prompt;
  /** Stands for the whole prompt, where the API signs reasoning against it. */
  digest: string | undefined;
  /** The keys of the attachments in it, and of those that this model has not taken yet. */
  attachments: { all: string[]; untried: string[] };
  hasReasoning: boolean;
};

function attachmentOf({ type, modality, raw, extras }: InputPart): Attachment | null {
  if (modality === 'image' && type === 'external_ref') return { type: 'image', url: raw, detail: extras?.detail };
  if (modality !== 'document' || type === 'text') return null;
  return { type: 'document', url: type === 'binary' ? `data:application/pdf;base64,${raw}` : raw };
}

function isText({ type, modality }: InputPart): boolean {
  return modality === 'text' && type !== 'binary';
}

/** The first part of a kind that this API has no place for. */
export function unsupportedPart(parts: InputPart[], api: ModelApi): InputPart | undefined {
  return parts.find((part) => !isText(part) && !api.attachments.some((type) => type === attachmentOf(part)?.type));
}

/** Providers refuse blank text, and JSON that holds half of a surrogate pair. */
function cleaned(text: string): string {
  return text.trim() === '' ? '' : text.toWellFormed();
}

function wellFormed(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key.toWellFormed(), wellFormed(each)]));
}

function textPart(text: string): Part {
  return { type: 'text', text };
}

function hash(text: string): string {
  return Bun.hash(text).toString(36);
}

class HistoryBuilder {
  readonly #audience: Audience;
  readonly #omissions: Omissions;
  readonly #leftOut: Set<string>;
  readonly #messages: Message[] = [];
  readonly #callIds = new Set<string>();
  readonly #attachments: History['attachments'] = { all: [], untried: [] };
  /** What the user has said since the last assistant message. */
  #said: Part[] = [];
  #digest: string;
  #hasReasoning = false;

  constructor(audience: Audience, omissions: Omissions, head: Omit<Prompt, 'messages'>) {
    this.#audience = audience;
    this.#omissions = omissions;
    this.#leftOut = new Set(omissions.attachments);
    this.#digest = audience.api.signsPrefix ? hash(JSON.stringify(head)) : '';
  }

  addInput(input: InputPart[]): void {
    const parts = input.flatMap((part): Part[] => {
      if (!isText(part)) return [this.#attach(attachmentOf(part), part.modality)];
      return cleaned(part.raw) ? [textPart(cleaned(part.raw))] : [];
    });
    this.say(parts.length > 0 ? parts : [textPart('(An empty message.)')]);
  }

  /** Messages that nothing answered become one. */
  say(parts: Part[]): void {
    const [last, first] = [this.#said.at(-1), parts[0]];
    if (last?.type === 'text' && first?.type === 'text') {
      this.#said = [...this.#said.slice(0, -1), textPart(`${last.text}\n\n${first.text}`), ...parts.slice(1)];
    } else this.#said = this.#said.concat(parts);
  }

  addStep(step: SavedStep): void {
    const { content, reasoning, invokes = [], extras = {} } = step.model_response;
    const text = cleaned(content.map((part) => part.raw).join(''));
    if (text !== '' || invokes.length > 0) {
      this.#handBack();
      const isOwn = this.#isOwn(step.model_response);
      if (isOwn) this.#attachments.untried = [];
      const replay = isOwn ? this.#replayOf(step) : undefined;
      const calls = this.#answeredCalls(step, isOwn, asObject(replay?.signatures));
      this.#add({ role: 'assistant', text, reasoning: reasoning?.raw.toWellFormed() ?? '', calls, replay });
    }
    if (asString(extras.note)) this.say([textPart(asString(extras.note))]);
  }

  finish(): Omit<History, 'prompt'> & { messages: Message[] } {
    this.#handBack();
    const digest = this.#digest || undefined;
    return { messages: this.#messages, digest, attachments: this.#attachments, hasReasoning: this.#hasReasoning };
  }

  /** Makes it the model's turn. */
  #handBack(): void {
    const last = this.#messages.at(-1);
    const hasResults = last?.role === 'assistant' && last.calls.length > 0;
    if (this.#said.length > 0) this.#add({ role: 'user', parts: this.#said });
    else if (!hasResults) this.#add({ role: 'user', parts: [textPart(GO_ON)] });
    this.#said = [];
  }

  #add(message: Message): void {
    this.#messages.push(message);
    if (this.#audience.api.signsPrefix) this.#digest = hash(this.#digest + JSON.stringify(message));
  }

  /** Before replies named their origin, all came by chat completions. */
  #isOwn({ extras }: Response): boolean {
    const { origin } = this.#audience;
    return extras?.origin === undefined ? origin.startsWith('chat-completions ') : extras.origin === origin;
  }

  #replayOf({ model_response, commit_sequence }: SavedStep): AssistantMessage['replay'] {
    const { origin: _, note: __, digest, ...replay } = model_response.extras ?? {};
    const isVoid = this.#audience.api.signsPrefix && digest !== this.#digest;
    if (isVoid || Object.keys(replay).length === 0) return undefined;
    if (Number(commit_sequence) <= this.#omissions.reasoningThrough) return undefined;
    this.#hasReasoning = true;
    return replay;
  }

  #answeredCalls(
    { model_response, invoke_returns = [] }: SavedStep,
    isOwn: boolean,
    signatures: JsonObject,
  ): AnsweredCall[] {
    const results = Map.groupBy(invoke_returns, ({ query }) => query.id);
    return (model_response.invokes ?? []).map((call) => {
      const result = results.get(call.id)?.shift();
      const text = result ? cleaned(result.output.raw) || '(No output.)' : NO_RESULT;
      const images = (result?.images ?? []).map((url) => this.#attach({ type: 'image', url }, 'image'));
      return {
        id: this.#callId(call.id, isOwn),
        name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
        // Servers that parse the history refuse broken JSON. The call's result quotes what the model wrote.
        input: asObject(wellFormed(call.arguments)),
        output: [textPart(text), ...images],
        failed: result?.extras?.error !== undefined,
        signature: Object.hasOwn(signatures, call.id) ? signatures[call.id] : undefined,
      };
    });
  }

  /** A model gets its own IDs back, which some read. Any other is nine letters and digits, which every API takes. */
  #callId(given: string, isOwn: boolean): string {
    const isFit = isOwn && given !== '' && given.isWellFormed() && this.#audience.api.callId.test(given);
    let id = isFit ? given : '';
    while (id === '' || this.#callIds.has(id)) id = hash(`${this.#callIds.size} ${id}`).padStart(9, '0').slice(-9);
    this.#callIds.add(id);
    return id;
  }

  /** One that cannot go becomes a note, so that it does not fail every later message. */
  #attach(attachment: Attachment | null, modality: string): Part {
    const note = textPart(`[${modality} attachment left out: this model cannot take it]`);
    if (!attachment || !this.#audience.api.attachments.includes(attachment.type)) return note;
    const key = hash(attachment.url);
    if (this.#leftOut.has(key)) return note;
    this.#attachments.all.push(key);
    this.#attachments.untried.push(key);
    return { ...attachment, url: attachment.url.toWellFormed() };
  }
}

export function historyFor(audience: Audience, source: HistorySource, omissions = NO_OMISSIONS): History {
  const head = { system: cleaned(source.system), tools: source.tools.map(portableTool) };
  const builder = new HistoryBuilder(audience, omissions, head);
  for (const turn of source.turns) {
    builder.addInput(turn.user_input.content);
    for (const step of turn.agent_loop_step) builder.addStep(step);
  }
  if (source.closing) builder.say([textPart(cleaned(source.closing))]);
  const { messages, ...rest } = builder.finish();
  return { prompt: { ...head, messages }, ...rest };
}
