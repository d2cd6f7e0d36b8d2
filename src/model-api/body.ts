import type { JsonObject } from '../../protocol/json.ts';
import type { Asking, Prompt } from './core/api.ts';
import { PatchError, patchRequest } from './core/compatibility.ts';
import type { Endpoint } from './core/endpoint.ts';
import { ModelError } from './core/failure.ts';
import { APIS } from './request.ts';

/** The options that a provider's own rules declare, at their defaults. */
export function declaredDefaults({ compatibility }: Endpoint): Record<string, string> {
  return Object.fromEntries(
    compatibility?.options.flatMap((each) => (each.default ? [[each.name, each.default]] : [])) ?? [],
  );
}

/** `chosen` holds the value of each declared option. */
export function requestBody(endpoint: Endpoint, prompt: Prompt, asking: Asking, chosen: JsonObject): JsonObject {
  const { api, plugin, compatibility } = endpoint;
  const effort = asking.effort && (plugin.effortAliases[asking.effort] ?? asking.effort);
  const body = APIS[api].body(prompt, { ...asking, effort }, endpoint);
  const needTools = prompt.tools.length > 0 ? [] : ['tool_choice', 'parallel_tool_calls'];
  for (const key of [...plugin.refuses, ...needTools]) delete body[key];
  try {
    return compatibility ? patchRequest(body, compatibility, chosen) : body;
  } catch (error) {
    throw error instanceof PatchError ? new ModelError('final', error.message) : error;
  }
}

/** The one of our own extras that a refusal names, if the request had it. */
export function refusedExtra({ api }: Endpoint, error: ModelError, without: ReadonlySet<string>): string | undefined {
  // A small window may have no room for the output limit that we chose.
  if (error.kind !== 'refused' && error.kind !== 'too-long') return undefined;
  return Object.entries(APIS[api].extras).find(([name, words]) => !without.has(name) && words.test(error.message))?.[0];
}
