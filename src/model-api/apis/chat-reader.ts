import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asArray, asObject, asString, isObject, type JsonObject } from '../../../protocol/json.ts';
import { readDollars } from '../../../protocol/read-events.ts';
import { type Ending, type Reply, type ReplyReader, StreamError, type TokenUsage } from '../core/api.ts';
import { applyPatch, valueAt } from '../core/compatibility.ts';
import type { Endpoint } from '../core/endpoint.ts';
import { CallAssembler } from './call-assembler.ts';
import { type Split, splitAtClosingTag, ThinkTags } from './think-tags.ts';
import { count, usageOf } from './usage.ts';

const ENDINGS: [Ending, string[]][] = [
  [
    'done',
    [
      'stop',
      'tool_calls',
      'function_call',
      'function_calls',
      'end_turn',
      'tool_use',
      'stop_sequence',
      'eos',
      'eos_token',
    ],
  ],
  ['cut', ['length', 'max_tokens']],
  ['full', ['model_length', 'model_context_window_exceeded']],
  ['withheld', ['content_filter', 'sensitive', 'safety', 'refusal', 'recitation', 'prohibited_content']],
  ['failed', ['error', 'network_error', 'insufficient_system_resource']],
];

function readUsage(usage: JsonObject, { plugin, compatibility }: Endpoint): TokenUsage | undefined {
  const mapping = compatibility?.token_cost;
  if (mapping) {
    const at = (path: string | null): unknown => (path === null ? undefined : valueAt(usage, path));
    return usageOf(at(mapping.prompt), at(mapping.generated), { cacheRead: at(mapping.cache_hit) });
  }
  const details = asObject(usage.prompt_tokens_details);
  const tokens = usageOf(usage.prompt_tokens, usage.completion_tokens, {
    cacheRead: details.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
    cacheWrite: details.cache_write_tokens,
  });
  if (!tokens) return undefined;
  // Gemini and xAI bill reasoning that is in the total alone.
  const generated = Math.max(tokens.generated, count(usage.total_tokens) - tokens.prompt);
  if (plugin.quirk !== 'openrouter') return { ...tokens, generated };
  // With a key of the user's own, OpenRouter's figure is only its fee.
  const upstream = usage.is_byok ? count(asObject(usage.cost_details).upstream_inference_cost) : 0;
  const fee = readDollars(usage.cost);
  return { ...tokens, generated, usd: fee === null ? undefined : fee + upstream };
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

export class ChatReader implements ReplyReader {
  /** The counts may follow the finish reason. */
  readonly isOver = false;
  readonly #endpoint: Endpoint;
  readonly #calls: CallAssembler;
  readonly #tags = new ThinkTags();
  readonly #details: JsonObject[] = [];
  readonly #whole: Split = { text: '', reasoning: '' };
  #echoReasoning = false;
  #reason = '';
  #model = '';
  #isOllama = false;
  #usage: TokenUsage | undefined;

  constructor(tools: string[], endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#calls = new CallAssembler(tools);
  }

  get hasEnding(): boolean {
    return this.#reason !== '';
  }

  add(given: JsonObject): ModelDelta {
    if (isObject(given.usage)) this.#usage = readUsage(given.usage, this.#endpoint);
    const chunk = applyPatch(given, this.#endpoint.compatibility?.response.chunk_patch ?? []);
    const choice = asObject(asArray(chunk.choices).find((each) => !asObject(each).index));
    const error = chunk.error || choice.error;
    if (error) throw new StreamError(error);
    this.#reason = asString(choice.finish_reason) || this.#reason;
    this.#model = asString(chunk.model) || this.#model;
    this.#isOllama ||= chunk.system_fingerprint === 'fp_ollama';

    const delta = asObject(choice.delta ?? choice.message);
    for (const call of asArray(delta.tool_calls)) this.#calls.add(asObject(call));
    if (isObject(delta.function_call)) this.#calls.add({ function: delta.function_call });
    for (const detail of asArray(delta.reasoning_details)) this.#addDetail(asObject(detail));
    const thoughts = asArray(delta.content)
      .map((part) => textOf(asObject(part).thinking))
      .join('');
    this.#echoReasoning ||= asString(delta.reasoning_content) !== '';
    const apart = asString(delta.reasoning_content) || asString(delta.reasoning) || thoughts;
    const { text, reasoning } = this.#tags.add(textOf(delta.content) + asString(delta.refusal));
    return this.#keep({ text, reasoning: apart + reasoning });
  }

  finish(): Reply {
    this.#keep(this.#tags.end());
    const { calls, signatures } = this.#calls.finish();
    const [ending = 'unknown'] = ENDINGS.find(([, reasons]) => reasons.includes(this.#reason.toLowerCase())) ?? [];
    const replay = {
      ...(this.#echoReasoning && { echo_reasoning: true }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
      ...(Object.keys(signatures).length > 0 && { signatures }),
    };
    return {
      ...splitAtClosingTag(this.#whole),
      calls,
      ending,
      reason: this.#reason,
      usage: this.#usage,
      model: this.#model,
      replay,
      isOllama: this.#isOllama,
    };
  }

  #keep(added: Split): Split {
    this.#whole.text += added.text;
    this.#whole.reasoning += added.reasoning;
    return added;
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
