import type { JsonObject } from '../../../protocol/json.ts';
import { MODEL_APIS, type ModelApiName } from '../../../protocol/model-use.ts';
import { ANY_SERVER_KEY } from '../../../protocol/server-key.ts';
import { errorMessage, withoutEndSlashes } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { Compatibility } from './compatibility.ts';
import { API_PATHS, apiAt, PLUGINS, type Plugin, pluginAt } from './plugins.ts';
import type { ProviderSettings } from './provider-settings.ts';
import { type Environment, expandVariables, variablesIn } from './variables.ts';

const ANTHROPIC_VERSION = '2023-06-01';

/** A provider's entry, with its plugin's defaults and its credentials filled in. */
export type Endpoint = {
  name: string;
  settings: ProviderSettings;
  plugin: Plugin;
  api: ModelApiName;
  url: URL;
  /** What lies above the API's own path, where the list of models is too. */
  root: string;
  headers: Headers;
  /** The variable that the key is read from. */
  keyName: string | null;
  /** The key is on trial, and not yet kept under that name. */
  isKeyTyped?: boolean;
  /** The fields of `config` that go into a request. */
  fields: JsonObject;
  compatibility: Compatibility | undefined;
};

/** Makes the error for a fault at `path` in the entry. */
export type EntryProblem = (path: string[], message: string) => Error;

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

function apiOfPath(path: string): ModelApiName | undefined {
  return MODEL_APIS.find((api) => path.endsWith(API_PATHS[api]));
}

function withoutApiPath(path: string): string {
  const api = apiOfPath(path);
  return api ? path.slice(0, -API_PATHS[api].length) : path;
}

/** A path that ends as one API's does is moved to the API in use. Any other is taken as it is. */
function locate(base: URL, settings: ProviderSettings, plugin: Plugin): Pick<Endpoint, 'api' | 'url' | 'root'> {
  const { request_path: given } = settings.endpoint;
  const [path = '', query] = (given ?? plugin.requestPath).split('?');
  const basePath = withoutEndSlashes(base.pathname);
  const added = path && `/${path.replace(/^\/+/, '')}`;
  const named = apiOfPath(basePath) ?? (given === undefined ? undefined : apiOfPath(added));
  const api = settings.api ?? named ?? plugin.api ?? apiAt(base);

  const prefix = withoutApiPath(basePath);
  const middle = withoutApiPath(added);
  let root = prefix.endsWith(middle) ? prefix : prefix + middle;
  // Anthropic's clients, and so the servers that stand in for it, leave the version out of the base URL.
  const lacksVersion = api === 'anthropic' ? !/\/v\d+$/.test(root) : root === '' && base.host === 'api.openai.com';
  if (lacksVersion) root += '/v1';

  const url = new URL(base);
  const isOwnPath = given !== undefined && !apiOfPath(basePath + added);
  if (!isOwnPath) url.pathname = root + API_PATHS[api];
  else if (added) url.pathname = basePath + added;
  if (query) url.search = query;
  return { api, url, root: isOwnPath ? prefix : root };
}

function headersFor(
  { settings: { endpoint }, plugin, api, url }: Pick<Endpoint, 'settings' | 'plugin' | 'api' | 'url'>,
  environment: Environment,
  problem: EntryProblem,
): Headers {
  const headers = new Headers({ 'content-type': 'application/json', accept: 'text/event-stream' });
  const expand = (at: string[], text: string): string => {
    try {
      return expandVariables(text, environment).trim();
    } catch (error) {
      throw problem(['endpoint', ...at], errorMessage(error));
    }
  };
  const set = (at: string[], header: string, value: string): void => {
    try {
      headers.set(header, value);
    } catch {
      // The runtime's own message would quote the value.
      throw problem(['endpoint', ...at], 'holds a character that an HTTP header cannot carry');
    }
  };
  set(['user_agent'], 'user-agent', endpoint.user_agent || `simplex-hub/${VERSION}`);
  if (api === 'anthropic') headers.set('anthropic-version', ANTHROPIC_VERSION);
  const key = expand(['auth', 'api_key'], endpoint.auth.api_key);
  const { scheme = plugin.scheme, header_name } = endpoint.auth;
  if (key && scheme === 'custom_header') set(['auth'], header_name, key);
  if (key && scheme === 'bearer') {
    // Anthropic has a header of its own. Of the servers that speak its API, some read that and some the usual one.
    if (api === 'anthropic') set(['auth'], 'x-api-key', key);
    if (api !== 'anthropic' || apiAt(url) !== 'anthropic') set(['auth'], 'authorization', `Bearer ${key}`);
  }
  for (const [header, value] of Object.entries(endpoint.extra_headers)) {
    set(['extra_headers', header], header, expand(['extra_headers', header], value));
  }
  return headers;
}

function keyNameOf({ endpoint }: ProviderSettings): string | null {
  const [name] = [endpoint.auth.api_key, ...Object.values(endpoint.extra_headers)].flatMap(variablesIn);
  return name ?? null;
}

export function resolveEndpoint(
  name: string,
  settings: ProviderSettings,
  environment: Environment,
  problem: EntryProblem,
): Endpoint {
  const { plugin: pluginName = name, endpoint } = settings;
  const named = PLUGINS.get(pluginName);
  if (!named) {
    const known = [...PLUGINS.keys()].join(', ');
    throw problem(['plugin'], `"${pluginName}" is not built in, and native plugins cannot be loaded. Use: ${known}`);
  }
  const base = URL.parse(endpoint.base_url || (named.baseUrl ?? ''));
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
    throw problem(['endpoint', 'base_url'], 'must be an http:// or https:// URL without a user name');
  }
  const place = locate(base, settings, named);
  const headers = headersFor({ settings, plugin: named, ...place }, environment, problem);
  const { compatibility, ...fields } = settings.config;
  // Whoever wrote rules of their own for a server wants no others.
  const plugin = (named.baseUrl || compatibility ? undefined : pluginAt(base)) ?? named;
  return { name, settings, plugin, ...place, headers, keyName: keyNameOf(settings), fields, compatibility };
}

/** To begin a sentence. The entry that the hub writes for a bare address has no name that a person gave. */
export function providerTitle({ name, url }: Endpoint): string {
  return name === 'custom' ? `The server at ${url.host}` : `Provider "${name}"`;
}

/** Where a person would put another key. */
export function keyAdvice({ name, keyName, isKeyTyped }: Endpoint): string {
  if (isKeyTyped) return 'Check the API key that you entered.';
  const where = "a key stored in the panel or a variable of the hub's";
  if (keyName) return `Check the API key in ${keyName}, which is ${where}.`;
  return `Check the API key: give one in ${ANY_SERVER_KEY}, as ${where}, or in providers.${name}.endpoint.auth.api_key.`;
}
