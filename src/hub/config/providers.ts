import { asArray, asObject, asString, isObject, type JsonObject } from '../../../protocol/json.ts';
import { MOCK_MODELS } from '../../../protocol/mock-models.ts';
import { hideInAddress } from '../../../protocol/secret-text.ts';
import { ANY_SERVER_KEY, serverKeyName } from '../../../protocol/server-key.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { withoutEndSlashes } from '../../../protocol/text.ts';
import { API_PATHS, apiAt } from '../../model-api/core/plugins.ts';
import { HubError } from '../../system/errors.ts';

export type ProviderProfiles = Record<string, JsonObject>;

function keyed(plugin: string, baseUrl: string, keyName: string): JsonObject {
  return { plugin, endpoint: { base_url: baseUrl, auth: { scheme: 'bearer', api_key: `\${${keyName}}` } } };
}

/**
 * The first is the default. Providers retire their numbered models, so no hosted profile names one.
 * The mock uses the `deepseek` plugin, which every worker has.
 */
const DEFAULT_PROFILES: ProviderProfiles = {
  deepseek: {
    ...keyed('deepseek', 'https://api.deepseek.com', 'DEEPSEEK_API_KEY'),
    model: 'deepseek-flash',
    config: { reasoning: { effort: 'high' } },
    retry: { max_attempts: 3, initial_backoff_ms: 500, max_backoff_ms: 120_000 },
  },
  anthropic: keyed('anthropic', 'https://api.anthropic.com', 'ANTHROPIC_API_KEY'),
  openai: keyed('openai', 'https://api.openai.com/v1', 'OPENAI_API_KEY'),
  gemini: keyed('gemini', 'https://generativelanguage.googleapis.com/v1beta/openai', 'GEMINI_API_KEY'),
  openrouter: {
    ...keyed('openrouter', 'https://openrouter.ai/api/v1', 'OPENROUTER_API_KEY'),
    model: 'openrouter/auto',
  },
  qwen: keyed('qwen', 'https://maas.qianwenaiapi.com', 'QWEN_API_KEY'),
  glm: keyed('glm', 'https://open.bigmodel.cn/api/paas/v4', 'ZHIPU_API_KEY'),
  ollama: {
    plugin: 'ollama',
    model: 'qwen3-coder',
    endpoint: { base_url: 'http://127.0.0.1:11434/v1', auth: { scheme: 'none' } },
  },
  mock: { plugin: 'deepseek', model: 'mock-flash', endpoint: { auth: { scheme: 'none' } } },
};

/** Objects merge; anything else replaces. */
function merge(base: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isObject(under) && isObject(value) ? merge(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

export function withDefaultProfiles(configured: ProviderProfiles): ProviderProfiles {
  return merge(DEFAULT_PROFILES, configured) as ProviderProfiles;
}

/** Whether a worker would get a value for this variable. */
export type HasKey = (name: string) => boolean;

/** A profile for any server, with the server's own key, or else the general one, or none. */
export function profileForBaseUrl(baseUrl: string, hasKey: HasKey): JsonObject {
  const keyName = [serverKeyName(baseUrl), ANY_SERVER_KEY].find(hasKey);
  const auth = keyName ? { scheme: 'bearer', api_key: `\${${keyName}}` } : { scheme: 'none' };
  return {
    plugin: 'chat-completions',
    endpoint: { base_url: withoutEndSlashes(baseUrl), request_path: API_PATHS[apiAt(new URL(baseUrl))], auth },
  };
}

/** The built-in worker would not start with such an address. What another makes of it is its own affair. */
export function refuseLoginInAddress({ launcher }: Settings, address: string): void {
  const url = URL.parse(address);
  if (!['builtin', 'kubernetes'].includes(launcher.kind) || !(url?.username || url?.password)) return;
  const what = `the address ${hideInAddress(address)} holds a user name or password, which the worker does not send`;
  const basic = 'give a provider profile the endpoint.extra_headers {"Authorization": "Basic ${NAME}"}';
  throw new HubError('invalid_session', `${what}; take that out, and put a key in ${ANY_SERVER_KEY}, or ${basic}`);
}

/** The variables that a provider's key and headers refer to. */
export function variablesOf(provider: unknown): string[] {
  const { auth, extra_headers } = asObject(asObject(provider).endpoint);
  const texts = [asObject(auth).api_key, ...Object.values(asObject(extra_headers))].map(asString);
  return texts.flatMap((text) => [...text.matchAll(/\$\$|\$\{(\w+)\}/g)].flatMap((match) => match[1] ?? []));
}

export type ProviderChoice = {
  name: string;
  /** `""` if a session must name one. */
  model: string;
  /** Known choices; any other name may be typed. */
  models: string[];
  baseUrl: string;
  keyName: string | null;
  keyPresent: boolean;
};

/** The profiles that a new session can use, the default first. It tells whether a key is there, never what it is. */
export function describeProviders(settings: Settings, hasKey: HasKey): ProviderChoice[] {
  const { mock, providerProfiles } = settings;
  const choices = Object.entries(providerProfiles).map(([name, profile]): ProviderChoice => {
    const [keyName = null] = variablesOf(profile);
    const model = asString(profile.model);
    const known =
      name === mock.profile ? MOCK_MODELS : name === 'deepseek' ? ['deepseek-flash', 'deepseek-v4-pro'] : [];
    const baseUrl = hideInAddress(asString(asObject(profile.endpoint).base_url));
    return {
      name,
      model,
      models: [...new Set([model, ...known, ...asArray(profile.models).map(asString)])].filter(Boolean),
      baseUrl,
      keyName,
      keyPresent: !keyName || hasKey(keyName),
    };
  });
  const real = choices.filter(({ name }) => name !== mock.profile);
  return mock.enabled ? [...choices.filter(({ name }) => name === mock.profile), ...real] : real;
}
