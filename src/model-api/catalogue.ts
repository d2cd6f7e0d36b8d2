/** What a server says of its own models. */
import { asArray, asObject, asString, type JsonObject, parseJson } from '../../protocol/json.ts';
import { type Endpoint, providerTitle } from './core/endpoint.ts';
import { ModelError, type Redact } from './core/failure.ts';
import { exchange } from './core/http.ts';

const MAX_MODELS = 2000;
const MAX_NAME_LENGTH = 200;
/** Lists say little of what a model is for, but these names do. */
const NOT_FOR_CHAT =
  /embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe|realtime|gpt-(image|audio)|\b(sora|imagen|veo)\b/i;

export type ListedModel = { id: string; window: number | undefined };
export type Inquiry = { endpoint: Endpoint; signal: AbortSignal; redact: Redact };

async function get({ endpoint, ...rest }: Inquiry, path: string, query: Record<string, string> = {}): Promise<unknown> {
  const url = new URL(endpoint.url);
  url.pathname = path;
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return parseJson(await exchange({ endpoint, url, ...rest }, (response) => response.text()));
}

/** Under the names of Anthropic, vLLM, llama.cpp, OpenRouter and Ollama, Groq, and Mistral. */
function windowOf(model: JsonObject): number | undefined {
  const { max_input_tokens, max_model_len, meta, context_length, context_window, max_context_length } = model;
  const given = [
    max_input_tokens,
    max_model_len,
    asObject(meta).n_ctx,
    context_length,
    context_window,
    max_context_length,
  ];
  return given.find((size): size is number => Number.isSafeInteger(size) && Number(size) > 0);
}

function isUsable({ id, lifecycle, shutdown_date, supported_parameters }: JsonObject): boolean {
  const isRetired = lifecycle === 'retired' || Date.parse(asString(shutdown_date)) < Date.now();
  const lacksTools = Array.isArray(supported_parameters) && !supported_parameters.includes('tools');
  const name = asString(id);
  return name !== '' && name.length <= MAX_NAME_LENGTH && !NOT_FOR_CHAT.test(name) && !isRetired && !lacksTools;
}

function releasedAt({ created, created_at }: JsonObject): number {
  return Number(created) * 1000 || Date.parse(asString(created_at)) || 0;
}

/** Those that an agent could use, newest first. Throws `ModelError`. */
export async function listModels(inquiry: Inquiry): Promise<ListedModel[]> {
  const { api, root, plugin } = inquiry.endpoint;
  const body = await get(inquiry, `${root}/models`, api === 'anthropic' ? { limit: '1000' } : {});
  // Ollama has `null` for an empty list.
  const { data = body } = asObject(body);
  if (data !== null && !Array.isArray(data)) {
    throw new ModelError('final', `${providerTitle(inquiry.endpoint)} gave no list of models. Check the base URL.`, {
      fix: 'address',
    });
  }
  const prefix = plugin.quirk === 'gemini' ? /^models\// : /^/;
  return asArray(data)
    .map(asObject)
    .filter(isUsable)
    .sort((a, b) => releasedAt(b) - releasedAt(a))
    .slice(0, MAX_MODELS)
    .map((model) => ({ id: asString(model.id).replace(prefix, ''), window: windowOf(model) }));
}

/** Ollama loads a model with a window of its own choosing, often far below the model's. Only a loaded one has any. */
export async function ollamaWindow(inquiry: Inquiry, model: string): Promise<number | undefined> {
  const body = await get(inquiry, `${inquiry.endpoint.root.replace(/\/v1$/, '')}/api/ps`);
  const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
  const loaded = asArray(asObject(body).models).map(asObject);
  return windowOf(loaded.find(({ name }) => names.includes(asString(name).toLowerCase())) ?? {});
}
