import { setTimeout as delay } from 'node:timers/promises';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import { MOCK_MODELS } from '../../../protocol/mock-models.ts';
import type { OptionCategory } from '../../../protocol/worker-data.ts';
import type { ModelChoices } from '../engine/engine.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { Response, SavedState } from '../state/snapshot.ts';
import type { Emit } from '../wire/events.ts';
import type { Endpoint } from './endpoint.ts';
import { ModelError } from './failure.ts';

export type Completion = {
  messages: JsonObject[];
  tools?: SavedState['tools'];
  signal: AbortSignal;
  onDelta?: (delta: ModelDelta) => void;
};

/** One configured model: its options, its request body and its retries. */
export class Provider {
  readonly #endpoint: Endpoint;
  readonly #emit: Emit;
  readonly #redact: (text: string) => string;
  readonly #current: { model: string; reasoning_effort?: string };

  constructor(endpoint: Endpoint, emit: Emit, secrets: Secrets) {
    this.#endpoint = endpoint;
    this.#emit = emit;
    // Providers quote a key that they refuse, so even a short one is removed from what they say.
    this.#redact = (text) => secrets.redact(text, 4);
    const { model, config } = endpoint.settings;
    const effort = asString(asObject(config.reasoning).effort) || asString(config.reasoning_effort);
    this.#current = { model, reasoning_effort: effort || undefined };
  }

  get needsReasoning(): boolean {
    return this.#endpoint.plugin.needsReasoning;
  }

  options(): OptionCategory {
    const { settings, plugin } = this.#endpoint;
    const offered = settings.model.startsWith('mock-') ? MOCK_MODELS : plugin.models;
    const available = [
      { name: 'model', options: [...new Set([...offered, settings.model, ...settings.models])] },
      { name: 'reasoning_effort', options: plugin.efforts },
    ];
    return { available, current: this.#current };
  }

  choose(choices: ModelChoices): void {
    Object.assign(this.#current, choices);
  }

  /** Throws `ModelError` once retries are spent, or an abort error. */
  async complete({ messages, tools, signal, onDelta = () => {} }: Completion): Promise<Response> {
    // The client library is the slowest part of start-up, and a worker may never be asked anything.
    const { requestCompletion } = await import('./request.ts');
    const { max_attempts, initial_backoff_ms, max_backoff_ms } = this.#endpoint.settings.retry;
    const body = this.#body(messages, tools);
    const toolNames = tools?.map(({ name }) => name) ?? [];
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await requestCompletion({
          endpoint: this.#endpoint,
          body,
          toolNames,
          signal,
          onDelta,
          redact: this.#redact,
        });
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        const message = this.#redact(error.message);
        if (error.kind !== 'transient' || attempt > max_attempts) {
          throw new ModelError(error.kind, attempt > 1 ? `${message} (tried ${attempt} times)` : message);
        }
        const backoff = initial_backoff_ms * 2 ** (attempt - 1);
        const delay_ms = Math.min(Math.max(backoff, error.retryAfterMs), max_backoff_ms);
        onDelta({ reset: true });
        this.#emit('model_retry', { attempt, max_attempts, delay_ms, message });
        await delay(delay_ms, undefined, { signal });
      }
    }
  }

  #body(messages: JsonObject[], tools: Completion['tools']): JsonObject {
    const { settings, plugin } = this.#endpoint;
    const { model, reasoning_effort: effort } = this.#current;
    const { reasoning, reasoning_effort: _, ...config } = settings.config;
    const body: JsonObject = { stream_options: { include_usage: true }, ...config, model, stream: true, messages };

    const thinks = plugin.effortStyle !== 'thinking' || (effort !== 'none' && effort !== 'minimal');
    if (plugin.effortStyle === 'thinking') body.thinking ??= { type: thinks ? 'enabled' : 'disabled' };
    if (plugin.effortStyle === 'object') body.reasoning = effort ? { ...asObject(reasoning), effort } : reasoning;
    else if (thinks) body.reasoning_effort = effort;

    body.tools = tools?.map((tool) => ({ type: 'function', function: tool }));
    for (const key of [...plugin.refuses, ...(tools ? [] : ['tool_choice', 'parallel_tool_calls'])]) delete body[key];
    return body;
  }
}
