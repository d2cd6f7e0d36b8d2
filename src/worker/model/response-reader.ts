import { textPart } from '../../../protocol/content.ts';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asArray, asObject, asString, isObject, type JsonObject } from '../../../protocol/json.ts';
import type { Cost } from '../../../protocol/worker-data.ts';
import type { Response } from '../state/snapshot.ts';
import { CallAssembler } from './call-assembler.ts';
import { ModelError, streamFailure } from './failure.ts';

const BAD_ENDINGS = new Map([
  ['', 'The stream ended without a finish_reason.'],
  ['length', 'The response reached the output limit (finish_reason "length"). Raise max_tokens, or ask for less.'],
  ['content_filter', 'The provider withheld the response (finish_reason "content_filter").'],
  ['error', 'The provider failed while generating (finish_reason "error").'],
  ['insufficient_system_resource', 'The provider ran out of capacity while generating. Continue to try again.'],
]);

function readUsage(usage: JsonObject): Cost | undefined {
  const { prompt_tokens: prompt, completion_tokens: generated } = usage;
  if (typeof prompt !== 'number' || typeof generated !== 'number') return undefined;
  const cached = asObject(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens;
  return { prompt, generated, cache_hit: typeof cached === 'number' ? cached : 0 };
}

/** Mistral sends a list of parts where others send a string. */
function textOf(content: unknown): string {
  return (
    asString(content) ||
    asArray(content)
      .map((part) => asString(asObject(part).text))
      .join('')
  );
}

/** Folds the chunks of one streamed completion into a response. Throws `ModelError` for one that failed. */
export class ResponseReader {
  readonly #calls: CallAssembler;
  readonly #details: JsonObject[] = [];
  readonly #redact: (text: string) => string;
  #text = '';
  #reasoning = '';
  #echoReasoning = false;
  #ending = '';
  #cost: Cost | undefined;

  constructor(tools: string[], redact: (text: string) => string) {
    this.#redact = redact;
    this.#calls = new CallAssembler(tools);
  }

  /** Returns the text that this chunk adds. */
  add(chunk: JsonObject): ModelDelta {
    const choice = asObject(asArray(chunk.choices).find((each) => !asObject(each).index));
    const error = chunk.error || choice.error;
    if (error) throw streamFailure(error, this.#redact);
    if (isObject(chunk.usage)) this.#cost = readUsage(chunk.usage);
    this.#ending = asString(choice.finish_reason) || this.#ending;

    const delta = asObject(choice.delta);
    for (const call of asArray(delta.tool_calls)) this.#calls.add(asObject(call));
    for (const detail of asArray(delta.reasoning_details)) this.#addDetail(asObject(detail));
    const thoughts = asArray(delta.content)
      .map((part) => textOf(asObject(part).thinking))
      .join('');
    const text = textOf(delta.content) + asString(delta.refusal);
    const reasoning = asString(delta.reasoning_content) || asString(delta.reasoning) || thoughts;
    this.#echoReasoning ||= asString(delta.reasoning_content) !== '';
    this.#text += text;
    this.#reasoning += reasoning;
    return { text, reasoning };
  }

  finish(): Response {
    const failure = BAD_ENDINGS.get(this.#ending);
    if (failure) throw new ModelError('final', failure);
    const { calls, signatures } = this.#calls.finish();
    const extras = {
      ...(this.#echoReasoning && { echo_reasoning: true }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
      ...(Object.keys(signatures).length > 0 && { signatures }),
    };
    return {
      content: [textPart(this.#text)],
      ...(this.#reasoning && { reasoning: textPart(this.#reasoning) }),
      ...(calls.length > 0 && { invokes: calls }),
      ...(this.#cost && { cost: this.#cost }),
      ...(Object.keys(extras).length > 0 && { extras }),
    };
  }

  /** OpenRouter streams a signed block of reasoning in pieces, and wants it back whole. */
  #addDetail(detail: JsonObject): void {
    const last = this.#details.at(-1);
    if (last?.type === 'reasoning.text' && detail.type === last.type && detail.index === last.index) {
      const text = asString(last.text) + asString(detail.text);
      Object.assign(last, detail, { text, signature: detail.signature || last.signature });
    } else this.#details.push(detail);
  }
}
