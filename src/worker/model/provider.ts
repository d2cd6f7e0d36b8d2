import { setTimeout as delay } from 'node:timers/promises';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { MOCK_MODELS } from '../../../protocol/mock-models.ts';
import type { ModelSettings } from '../../../protocol/model-settings.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Cost, OptionCategory } from '../../../protocol/worker-data.ts';
import { declaredDefaults, refusedExtra, requestBody } from '../../model-api/body.ts';
import type { Prompt, Reply } from '../../model-api/core/api.ts';
import type { Endpoint } from '../../model-api/core/endpoint.ts';
import { ModelError, type Redact } from '../../model-api/core/failure.ts';
import { APIS, requestReply } from '../../model-api/request.ts';
import type { ModelChoices } from '../engine/engine.ts';
import type { Emit } from '../wire/events.ts';
import type { Audience } from './history.ts';
import { ModelFacts } from './model-facts.ts';
import type { Spending } from './spending.ts';

/** No window is smaller, so below this nobody needs to be asked for it. */
const SMALLEST_WINDOW = 2048;

export type ProviderSurroundings = {
  emit: Emit;
  redact: Redact;
  spending: Spending;
  models: ModelSettings;
  cacheKey: string;
};

export type Completion = {
  prompt: Prompt;
  /** About how many tokens the prompt has. */
  size: number;
  signal: AbortSignal;
  onDelta?: (delta: ModelDelta) => void;
};

/** A reply that ended well or at the output limit. The caller reports its cost. */
export type Answer = { reply: Reply; cost: Cost | undefined; window: number | undefined };

/** Why a reply cannot be used, if it cannot. */
function faultOf({ ending, reason, calls }: Reply): ModelError | null {
  const given = `finish reason "${clipBytes(reason, 100)}"`;
  switch (ending) {
    case 'done':
      // The server could not make out a call that the model wrote, so the text is no answer.
      if (calls.length > 0 || !/^tool_(calls|use)$/.test(reason)) return null;
      return new ModelError('transient', `The response has no call, although it should (${given}).`);
    case 'cut':
      return null;
    case 'full':
      return new ModelError('too-long', `The context filled up during the response (${given}).`);
    case 'withheld':
      return new ModelError('final', `The provider withheld the response (${given}).`);
    case 'failed':
      return new ModelError('transient', `The provider failed while generating (${given}).`);
    case 'unknown':
      return new ModelError(
        'transient',
        `The response ended with ${reason ? `the unknown ${given}` : 'no finish reason'}.`,
      );
  }
}

/** One configured model: its options, its retries and what its replies cost. */
export class Provider {
  readonly #endpoint: Endpoint;
  readonly #around: ProviderSurroundings;
  readonly #current: { model: string; reasoning_effort?: string };
  readonly #facts = new Map<string, ModelFacts>();

  constructor(endpoint: Endpoint, around: ProviderSurroundings) {
    this.#endpoint = endpoint;
    this.#around = around;
    const { fields, settings } = endpoint;
    const effort = asString(fields.reasoning_effort) || asString(asObject(fields.reasoning).effort);
    this.#current = { model: settings.model, reasoning_effort: effort || undefined, ...declaredDefaults(endpoint) };
  }

  get audience(): Audience {
    const { api, url } = this.#endpoint;
    return { api: APIS[api], origin: `${api} ${url.hostname} ${this.#current.model}` };
  }

  get facts(): ModelFacts {
    const { model } = this.#current;
    const facts =
      this.#facts.get(model) ?? new ModelFacts(this.#endpoint, model, this.#around.models, this.#around.redact);
    this.#facts.set(model, facts);
    return facts;
  }

  options(): OptionCategory {
    const { settings, plugin, compatibility } = this.#endpoint;
    const offered = settings.model.startsWith('mock-') ? MOCK_MODELS : plugin.models;
    const models = { name: 'model', options: [...new Set([...offered, settings.model, ...settings.models])] };
    const declared = compatibility?.options.map(({ name, choices }) => ({
      name,
      options: choices.map(({ value }) => value),
    }));
    const others = declared ?? [{ name: 'reasoning_effort', options: plugin.efforts }];
    return {
      available: others.some(({ name }) => name === 'model') ? others : [models, ...others],
      current: this.#current,
    };
  }

  choose(choices: ModelChoices): void {
    Object.assign(this.#current, choices);
  }

  /** Throws `ModelError` once retries are spent, or an abort error. */
  async complete(completion: Completion): Promise<Answer> {
    const { max_attempts, initial_backoff_ms, max_backoff_ms } = this.#endpoint.settings.retry;
    const { emit, redact, spending } = this.#around;
    const { facts } = this;
    const without = new Set(facts.without);
    for (let attempt = 1; ; ) {
      spending.check();
      try {
        const answer = await this.#attempt(completion, without);
        facts.without = without;
        return answer;
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        completion.onDelta?.({ reset: true });
        const extra = refusedExtra(this.#endpoint, error, without);
        if (extra) {
          without.add(extra);
          continue;
        }
        if (error.facts.window) facts.learnWindow(error.facts.window);
        const message = redact(error.message);
        if (error.kind !== 'transient' || attempt > max_attempts) {
          throw new ModelError(error.kind, attempt > 1 ? `${message} (tried ${attempt} times)` : message, error.facts);
        }
        const backoff = initial_backoff_ms * 2 ** (attempt - 1);
        const delay_ms = Math.min(Math.max(backoff, error.facts.retryAfterMs ?? 0), max_backoff_ms);
        emit('model_retry', { attempt, max_attempts, delay_ms, message });
        await delay(delay_ms, undefined, { signal: completion.signal });
        attempt += 1;
      }
    }
  }

  async #attempt({ prompt, size, signal, onDelta }: Completion, without: ReadonlySet<string>): Promise<Answer> {
    const { emit, redact, cacheKey } = this.#around;
    const { facts } = this;
    const endpoint = this.#endpoint;
    const { model, reasoning_effort: effort } = this.#current;
    const body = requestBody(endpoint, prompt, { model, effort, cacheKey, without }, this.#current);
    let hasBegun = false;
    const heard = (delta: ModelDelta): void => {
      hasBegun = true;
      onDelta?.(delta);
    };
    const toolNames = prompt.tools.map(({ name }) => name);
    const reply = await requestReply({ endpoint, body, toolNames, signal, onDelta: heard, redact }).catch((error) => {
      // What was generated is billed, though no count of it arrives.
      if (hasBegun) emit('model_cost', { purpose: 'discarded' });
      throw error;
    });

    await facts.observe(reply, signal);
    const cost = await this.#charge(reply);
    const fault = facts.silentCut(size, reply.usage) ?? faultOf(reply);
    if (fault) {
      emit('model_cost', { purpose: 'discarded', cost });
      throw fault;
    }
    return { reply, cost, window: await facts.window((cost?.prompt ?? 0) >= SMALLEST_WINDOW, signal) };
  }

  async #charge({ usage }: Reply): Promise<Cost | undefined> {
    const { spending } = this.#around;
    const { model } = this.#current;
    if (!usage) return void spending.addUncounted(`the server counts no tokens for "${model}". Use one that does`);
    const usd = await this.facts.priceOf(usage);
    if (usd === undefined)
      spending.addUncounted(
        `no price is known for "${model}". Give it one under "models" in the hub's settings file (--config)`,
      );
    else spending.add(usd);
    return { prompt: usage.prompt, generated: usage.generated, cache_hit: usage.cacheRead, usd };
  }
}
