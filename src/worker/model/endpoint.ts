import { errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { ProviderSettings } from '../settings/schema.ts';
import { expandVariables } from '../settings/secrets.ts';
import type { YamlFile } from '../settings/yaml-file.ts';
import { PLUGINS, type Plugin } from './plugins.ts';

/** A provider that a role selects, with its plugin's defaults and its credentials filled in. */
export type Endpoint = { name: string; settings: ProviderSettings; plugin: Plugin; url: URL; headers: Headers };

export function resolveEndpoint(
  file: YamlFile,
  providers: Record<string, ProviderSettings>,
  role: string,
  name: string,
): Endpoint {
  const settings = Object.hasOwn(providers, name) ? providers[name] : undefined;
  if (!settings) throw file.problem([role], `"${name}" is not one of: ${Object.keys(providers).join(', ')}`);
  const problem = (path: string[], message: string): Error => file.problem(['providers', name, ...path], message);

  const { plugin: pluginName = name, endpoint } = settings;
  const plugin = PLUGINS.get(pluginName);
  if (!plugin) {
    const known = [...PLUGINS.keys()].join(', ');
    throw problem(['plugin'], `"${pluginName}" is not built in, and native plugins cannot be loaded. Use: ${known}`);
  }

  const url = URL.parse(endpoint.base_url || (plugin.baseUrl ?? ''));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw problem(['endpoint', 'base_url'], 'must be an http:// or https:// URL without a user name');
  }
  const [path = '', query] = (endpoint.request_path ?? plugin.requestPath).split('?');
  if (path) url.pathname = `${url.pathname.replace(/\/+$/, '')}/${path.replace(/^\/+/, '')}`;
  if (query) url.search = query;

  const headers = new Headers({ 'content-type': 'application/json', accept: 'text/event-stream' });
  const expand = (at: string[], text: string): string => {
    try {
      return expandVariables(text, process.env).trim();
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
  const key = expand(['auth', 'api_key'], endpoint.auth.api_key);
  const { scheme = plugin.scheme, header_name } = endpoint.auth;
  if (key && scheme === 'bearer') set(['auth'], 'authorization', `Bearer ${key}`);
  if (key && scheme === 'custom_header') set(['auth'], header_name, key);
  for (const [header, value] of Object.entries(endpoint.extra_headers)) {
    set(['extra_headers', header], header, expand(['extra_headers', header], value));
  }
  return { name, settings, plugin, url, headers };
}
