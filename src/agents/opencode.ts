/**
 * opencode. The last of its permission rules that matches wins, and an agent's own come last. So each agent gets, at
 * the end, "ask about everything" and then the user's rules again with every "allow" turned into "ask". It does not ask
 * about a command that runs no program, such as `> file`, so its shell is a script that calls our hook first.
 */

import { basename, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { asArray, asObject, asString, isObject, type JsonObject, parseJson } from '../../protocol/json.ts';
import { quoteWord } from '../../protocol/shell-quoting.ts';
import type { AgentProfile, LaunchContext, Variables } from './profile.ts';
import { atHome, namesMatching, readAgentFile, serverAddresses } from './user-files.ts';

const PROVIDERS = new Map<string, { key: string; api: string; others?: string[] }>([
  ['anthropic', { key: 'ANTHROPIC_API_KEY', api: 'https://api.anthropic.com/v1' }],
  [
    'openai',
    {
      key: 'OPENAI_API_KEY',
      api: 'https://api.openai.com/v1',
      others: ['https://chatgpt.com', 'https://auth.openai.com'],
    },
  ],
  ['google', { key: 'GEMINI_API_KEY', api: 'https://generativelanguage.googleapis.com/v1beta' }],
  ['openrouter', { key: 'OPENROUTER_API_KEY', api: 'https://openrouter.ai/api/v1' }],
  ['deepseek', { key: 'DEEPSEEK_API_KEY', api: 'https://api.deepseek.com' }],
  ['opencode', { key: 'OPENCODE_API_KEY', api: 'https://opencode.ai/zen/v1' }],
]);
const KEYS = [...PROVIDERS.values()].map(({ key }) => key);

/** The hub itself judges which paths lie outside the workspace. */
const HARMLESS = { todowrite: 'allow', skill: 'allow', external_directory: 'allow' };
/** Over ACP, it passes on neither its own questions nor its subagents' requests, and would wait for ever. */
const SWITCHED_OFF = { task: 'deny', question: 'deny', plan_enter: 'deny', plan_exit: 'deny' };
const PLAN_AGENT = { edit: { '*': 'deny', '*/plans/*.md': 'ask' } };

const HARMLESS_SETTINGS =
  `$schema model small_model permission tools agent mode default_agent command instructions theme
  keybinds tui compaction watcher snapshot autoupdate username`.split(/\s+/);
const WITHOUT_PROJECT = { OPENCODE_DISABLE_PROJECT_CONFIG: '1' };

const XDG_FOLDERS = { CONFIG: '.config', DATA: '.local/share', STATE: '.local/state' };
const folderOf = (environment: Variables, kind: keyof typeof XDG_FOLDERS): string =>
  join(environment[`XDG_${kind}_HOME`] || atHome(environment, XDG_FOLDERS[kind]), 'opencode');
const loginsOf = (environment: Variables): string[] =>
  Object.keys(readAgentFile(join(folderOf(environment, 'DATA'), 'auth.json')));

/** The user's, without the repository's. */
function ownConfigs(environment: Variables): JsonObject[] {
  const files = ['opencode.json', 'opencode.jsonc'].map((name) => join(folderOf(environment, 'CONFIG'), name));
  return [...files.map(readAgentFile), asObject(parse(environment.OPENCODE_CONFIG_CONTENT ?? ''))];
}

function addressesIn({ provider, mcp }: JsonObject): string[] {
  const models = Object.values(asObject(provider)).map((each) => asString(asObject(asObject(each).options).baseURL));
  return [...models, ...serverAddresses(mcp)];
}

function asking(rules: unknown): unknown {
  if (!isObject(rules)) return rules === 'allow' ? 'ask' : rules;
  return Object.fromEntries(Object.entries(rules).map(([name, each]) => [name, asking(each)]));
}

/** A name that is merged over an equal one keeps that one's place, so each layer's names end in more wildcards. */
function permissionOf(agent: string, config: JsonObject): JsonObject {
  const own = [config.permission, asObject(asObject(config.agent)[agent]).permission];
  const theirs = own.map((rules) => (typeof rules === 'string' ? { '*': rules } : asObject(rules)));
  const isUnrestricted = ([tool]: [string, string]): boolean =>
    theirs.every((rules) => rules['*'] !== 'deny' && (rules[tool] ?? 'allow') === 'allow');
  const harmless = Object.fromEntries(Object.entries(HARMLESS).filter(isUnrestricted));
  const layers = [{ '*': 'ask' }, agent === 'plan' ? PLAN_AGENT : {}, ...theirs.map(asking), harmless, SWITCHED_OFF];
  const named = layers.flatMap((layer, index) =>
    Object.entries(asObject(layer)).map(([name, rules]) => [name + '*'.repeat(2 * index + 2), rules]),
  );
  return Object.fromEntries(named);
}

function gatedShell({ environment, hook, write }: LaunchContext, config: JsonObject): string {
  const usual = [asString(config.shell), environment.SHELL ?? ''].filter((path) => /(^|\/)(ba|z|da|k)?sh$/.test(path));
  const shell =
    [...usual, 'bash'].map((each) => Bun.which(each, { PATH: environment.PATH })).find(Boolean) ?? '/bin/sh';
  const script = `#!/bin/sh\nfor last; do :; done\n${hook} "$last" || exit 126\nexec ${quoteWord(shell)} "$@"\n`;
  return write(basename(shell), script);
}

/** The one stored key for the provider of its model. With no model and no login, any will do. */
function storedKeyFor(provider: string, { environment, storedKeys }: LaunchContext): Variables {
  const logins = loginsOf(environment);
  const wanted = provider || logins.length > 0 ? [PROVIDERS.get(provider)?.key ?? ''] : KEYS;
  const name = logins.includes(provider) ? undefined : wanted.find((each) => each in storedKeys);
  return name ? { [name]: storedKeys[name] } : {};
}

/** Stand-ins for the keys that it gets, and the providers' settings that go with them. */
function relayed(
  keys: Variables,
  config: JsonObject,
  { environment, standIn }: LaunchContext,
): { keys: Variables; provider: JsonObject } {
  const given = {
    keys: { ...keys },
    provider: asObject(asObject(parse(environment.OPENCODE_CONFIG_CONTENT ?? '')).provider),
  };
  const logins = loginsOf(environment);
  for (const [name, { key, api }] of PROVIDERS) {
    const { baseURL } = asObject(asObject(asObject(config.provider)[name]).options);
    const address = asString(baseURL) || environment[key.replace('API_KEY', 'BASE_URL')] || api;
    const real = { address, keys: { [key]: keys[key] } };
    const access = standIn(real);
    if (access === real) continue;
    Object.assign(given.keys, access.keys);
    // A login wins over a key, and goes its own way.
    if (logins.includes(name)) continue;
    const own = asObject(given.provider[name]);
    const options = { ...asObject(own.options), baseURL: access.address, apiKey: access.keys[key] };
    given.provider[name] = { ...own, options };
  }
  return given;
}

async function resolvedConfig({ command, query, withheld }: LaunchContext): Promise<JsonObject> {
  const at = command.lastIndexOf('acp');
  const asked = [...command.slice(0, at), 'debug', 'config', ...command.filter((word) => word === '--pure')];
  // A command that hides the word, as a script does, leaves the user's rules unknown. Then all is asked about.
  if (at < 0) return {};
  const config = parseJson(await query(asked, withheld && WITHOUT_PROJECT));
  if (!isObject(config)) throw new Error('did not print its configuration, without which it cannot be made to ask');
  return config;
}

export const OPENCODE: AgentProfile = {
  name: 'opencode',
  command: ['opencode', 'acp'],
  shortName: 'opencode',
  program: /^opencode(-ai)?(@|$)/,
  reportsAs: 'OpenCode',
  install: 'npm install -g opencode-ai',
  login: ['opencode', 'auth', 'login'],
  keyNames: KEYS,
  projectSettings: [
    ...['opencode.json', 'opencode.jsonc']
      .flatMap((name) => [name, `.opencode/${name}`])
      .map((path) => ({ path, harmless: HARMLESS_SETTINGS })),
    { path: '.opencode', files: /^(plugin|tool)s?\/[^/]+\.[cm]?[jt]sx?$/ },
  ],
  // It has a second loader of plugins, which no flag switches off. A file that the hub cannot read may name one.
  cannotWithhold: (path, what) =>
    isObject(what) ? 'plugin' in what || 'plugins' in what : !/\.opencode\/tools?\/[^/]+$/.test(path),
  isSignedIn(environment) {
    return loginsOf(environment).length > 0 || ownConfigs(environment).some(({ provider }) => provider);
  },
  modes: { safe: 'all' },
  stopsOnDenial: true,
  countsLastRequest: true,

  async launch(context) {
    const { environment, isConfined, model, withheld } = context;
    const config = await resolvedConfig(context);
    const given = asObject(parse(environment.OPENCODE_CONFIG_CONTENT ?? ''));
    const names = new Set(['build', 'plan', ...Object.keys(asObject(config.agent))]);
    const agents = [...names].map((name) => {
      const own = asObject(asObject(given.agent)[name]);
      return [name, { ...own, permission: permissionOf(name, config) }];
    });
    const [provider = ''] = (model ?? asString(config.model)).split('/');
    const key = storedKeyFor(provider, context);
    const keyNames = provider ? [PROVIDERS.get(provider)?.key ?? ''] : KEYS;
    const inherited = Object.fromEntries(keyNames.map((name) => [name, environment[name]]));
    const access = relayed({ ...inherited, ...key }, config, context);
    const instructions = withheld && [...asArray(given.instructions), ...withheld.instructions.map(({ path }) => path)];
    const content = {
      ...given,
      ...(instructions && { instructions }),
      ...{ shell: gatedShell(context, config), agent: Object.fromEntries(agents), provider: access.provider },
    };
    const usable = [provider || 'opencode', ...loginsOf(environment)];
    const inUse = [...PROVIDERS].filter(
      ([name, each]) => usable.includes(name) || (!provider && { ...environment, ...key }[each.key]),
    );
    const hosts = inUse.flatMap(([, each]) => [each.api, ...(each.others ?? [])]);
    return {
      variables: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify(content),
        ...access.keys,
        ...(withheld && WITHOUT_PROJECT),
        ...(isConfined && { OPENCODE_DISABLE_AUTOUPDATE: '1' }),
      },
      addresses: [
        ...hosts,
        'https://models.dev',
        'https://models.opencode.ai',
        ...ownConfigs(environment).flatMap(addressesIn),
      ],
      secrets: namesMatching(environment, /^OPENCODE_(?!API_KEY$)/),
    };
  },

  stateFolders: (environment) => [
    { path: folderOf(environment, 'CONFIG') },
    { path: folderOf(environment, 'STATE'), leftOut: /^(locks|.*\.jsonl)$/ },
    // Its database lies at the top. The user's own runs start programs from bin, and git in snapshot.
    { path: folderOf(environment, 'DATA'), keptBut: ['bin', 'snapshot'] },
  ],

  readHook: ({ command }) => ({ toolCallId: '', kind: 'execute', rawInput: { command } }),

  readCall(call, servers) {
    // Until a call has run, its title is its tool's name, which for a server's tool is SERVER_TOOL.
    const tool = call.kind === 'other' && call.status === 'pending' ? (call.title ?? '') : '';
    const server = servers.find((name) => tool.startsWith(`${name}_`));
    if (server) return { ...call, name: `mcp__${server}__${tool.slice(server.length + 1)}` };
    const { exit } = asObject(asObject(call.rawOutput).metadata);
    if (['todowrite', 'skill'].includes(tool)) return { ...call, kind: 'think' };
    return typeof exit === 'number' ? { ...call, _meta: { terminal_exit: { exit_code: exit } } } : call;
  },
};
