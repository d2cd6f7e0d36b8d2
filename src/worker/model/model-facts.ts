import type { ModelSettings } from '../../../protocol/model-settings.ts';
import { type Inquiry, listModels, ollamaWindow } from '../../model-api/catalogue.ts';
import type { Reply, TokenUsage } from '../../model-api/core/api.ts';
import { type Endpoint, isLoopback } from '../../model-api/core/endpoint.ts';
import { ModelError, type Redact } from '../../model-api/core/failure.ts';
import { costAt, lookUp } from '../../model-api/prices.ts';

const INQUIRY_MS = 5000;
const OLLAMA_ADVICE = 'Start Ollama with OLLAMA_CONTEXT_LENGTH=64000, or raise the context length in its settings.';

/** What is known of one model on one server. The settings come first, then what the server says, then the table. */
export class ModelFacts {
  /** The API's extras that the server has refused for this model. */
  without: ReadonlySet<string> = new Set();
  readonly #endpoint: Endpoint;
  readonly #model: string;
  readonly #given: ModelSettings[string] | undefined;
  readonly #redact: Redact;
  #isOllama: boolean;
  #answeredAs = '';
  #served: number | undefined;
  #hasAsked = false;

  constructor(endpoint: Endpoint, model: string, settings: ModelSettings, redact: Redact) {
    this.#endpoint = endpoint;
    this.#model = model;
    this.#given = Object.hasOwn(settings, model) ? settings[model] : undefined;
    this.#redact = redact;
    this.#isOllama = endpoint.plugin.quirk === 'ollama';
  }

  get #isMock(): boolean {
    return this.#endpoint.settings.model.startsWith('mock-');
  }

  /** A refusal has named the window. */
  learnWindow(size: number): void {
    this.#served = size;
  }

  /** Ollama is asked after each reply, because it may load the model anew with another window. */
  async observe(reply: Reply, signal: AbortSignal): Promise<void> {
    this.#answeredAs = reply.model;
    this.#isOllama ||= reply.isOllama === true;
    if (this.#isOllama) this.#served = await this.#ask(signal, (inquiry) => ollamaWindow(inquiry, this.#model));
  }

  /**
   * Ollama cuts a prompt without saying so, and counts only what is left. That either fills the window, or falls far
   * short of the `size` that was estimated for a prompt which could have.
   */
  silentCut(size: number, usage: TokenUsage | undefined): ModelError | null {
    const limit = this.#isOllama ? this.#served : undefined;
    if (limit === undefined) return null;
    const counted = usage?.prompt ?? size;
    const hasShrunk = size > limit * 0.7 && counted < size * 0.7;
    if (size <= limit && counted < limit * 0.99 && !hasShrunk) return null;
    return new ModelError(
      'too-long',
      `Ollama holds ${limit} tokens for this model, and has cut the prompt. ${OLLAMA_ADVICE}`,
    );
  }

  /** `mayAsk` allows a request for the server's list of models, once, where nothing else knows the window. */
  async window(mayAsk: boolean, signal: AbortSignal): Promise<number | undefined> {
    const known = this.#given?.contextWindow ?? this.#served;
    if (known || this.#isMock || this.#isOllama) return known;
    const listed = (await this.#listing())?.window;
    if (listed || !mayAsk || this.#hasAsked) return listed;
    const models = (await this.#ask(signal, listModels)) ?? [];
    this.#hasAsked = true;
    // A server with one model answers to any name.
    this.#served = (models.length === 1 ? models[0] : models.find(({ id }) => id === this.#model))?.window;
    return this.#served;
  }

  async priceOf(usage: TokenUsage): Promise<number | undefined> {
    if (this.#given?.price) return costAt(this.#given.price, usage);
    const isLocal = this.#isOllama && isLoopback(this.#endpoint.url) && !this.#model.endsWith('cloud');
    if (isLocal || this.#isMock) return 0;
    return usage.usd ?? (await this.#listing(usage))?.usd;
  }

  async #listing(usage?: TokenUsage): ReturnType<typeof lookUp> {
    const ofAnswer = this.#answeredAs ? await lookUp(this.#endpoint, this.#answeredAs, usage) : undefined;
    return ofAnswer ?? lookUp(this.#endpoint, this.#model, usage);
  }

  /** A server need not know the question, so a failure is no answer. */
  #ask<Answer>(signal: AbortSignal, ask: (inquiry: Inquiry) => Promise<Answer>): Promise<Answer | undefined> {
    const bounded = AbortSignal.any([signal, AbortSignal.timeout(INQUIRY_MS)]);
    return ask({ endpoint: this.#endpoint, signal: bounded, redact: this.#redact }).catch(() => undefined);
  }
}
