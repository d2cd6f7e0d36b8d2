/** Trying a key, an address and a model before a session depends on them. */
import type { ModelProblem } from '../../protocol/model-use.ts';
import { declaredDefaults, refusedExtra, requestBody } from './body.ts';
import { type Inquiry, listModels } from './catalogue.ts';
import type { Prompt } from './core/api.ts';
import { ModelError } from './core/failure.ts';
import { requestReply } from './request.ts';

export type ModelList = { models: string[]; problem: ModelProblem | null };

/** It has a tool because a model that takes none is of no use to an agent. */
const GREETING: Prompt = {
  system: 'Answer with one word.',
  tools: [{ name: 'wait', description: 'Does nothing.', parameters: { type: 'object', properties: {} } }],
  messages: [{ role: 'user', parts: [{ type: 'text', text: 'Say OK.' }] }],
};

function problemOf(error: unknown, { endpoint, signal }: Inquiry): ModelProblem {
  if (error instanceof ModelError) {
    return { cause: error.facts.fix ?? null, keyName: error.facts.keyName ?? null, message: error.message };
  }
  if (!signal.aborted) throw error;
  return { cause: null, keyName: null, message: `${endpoint.url.origin} did not answer in time.` };
}

export async function tryListing(inquiry: Inquiry): Promise<ModelList> {
  try {
    return { models: (await listModels(inquiry)).map(({ id }) => id), problem: null };
  } catch (error) {
    return { models: [], problem: problemOf(error, inquiry) };
  }
}

/** A real request, since a list proves little: some are open to all, and name models that a key may not use. */
async function greet({ endpoint, signal, redact }: Inquiry, without: Set<string>): Promise<void> {
  const asking = { model: endpoint.settings.model, effort: undefined, cacheKey: 'trial', without };
  const body = requestBody(endpoint, GREETING, asking, declaredDefaults(endpoint));
  const begun = new AbortController();
  try {
    await requestReply({
      ...{ endpoint, body, redact, toolNames: [] },
      signal: AbortSignal.any([signal, begun.signal]),
      // The first word settles it, and the rest would only cost.
      onDelta: ({ text, reasoning }) => void ((text || reasoning) && begun.abort()),
    });
  } catch (error) {
    if (begun.signal.aborted) return;
    const extra = error instanceof ModelError && refusedExtra(endpoint, error, without);
    if (!extra) throw error;
    await greet({ endpoint, signal, redact }, without.add(extra));
  }
}

/** `null` if the model answers. */
export async function tryModel(inquiry: Inquiry): Promise<ModelProblem | null> {
  const problem = await greet(inquiry, new Set()).then(
    () => null,
    (error) => problemOf(error, inquiry),
  );
  if (problem?.cause !== 'model') return problem;
  const { models } = await tryListing(inquiry);
  const offered =
    models.length > 0
      ? ` The server offers ${models.slice(0, 5).join(', ')}${models.length > 5 ? ' and more' : ''}.`
      : '';
  return { ...problem, message: problem.message + offered };
}
