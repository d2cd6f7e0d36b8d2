/**
 * opencode. The last of its permission rules that matches wins, and an agent's own come last. So each agent gets, at
 * the end, "ask about everything" and then the user's rules again with every "allow" turned into "ask". It does not ask
 * about a command that runs no program, such as `> file`, so its shell is a script that calls our hook first.
 */
import { basename, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { asObject, asString, isObject, type JsonObject, parseJson } from '../../protocol/json.ts';
import { quoteWord } from '../../protocol/transcript/describe.ts';
import type { AgentProfile, LaunchContext, Variables } from './profile.ts';
import { atHome, namesMatching, readAgentFile, serverAddresses } from './user-files.ts';

const PROVIDERS = new Map([
  ['anthropic', { key: 'ANTHROPIC_API_KEY', hosts: ['api.anthropic.com'] }],
  ['openai', { key: 'OPENAI_API_KEY', hosts: ['api.openai.com', 'chatgpt.com', 'auth.openai.com'] }],
  ['google', { key: 'GEMINI_API_KEY', hosts: ['generativelanguage.googleapis.com'] }],
  ['openrouter', { key: 'OPENROUTER_API_KEY', hosts: ['openrouter.ai'] }],
  ['deepseek', { key: 'DEEPSEEK_API_KEY', hosts: ['api.deepseek.com'] }],
  ['opencode', { key: 'OPENCODE_API_KEY', hosts: ['opencode.ai'] }],
]);
const KEYS = [...PROVIDERS.values()].map(({ key }) => key);

/** The hub itself judges which paths lie outside the workspace. */
const HARMLESS = { todowrite: 'allow', skill: 'allow', external_directory: 'allow' };
/** Over ACP, it passes on neither its own questions nor its subagents' requests, and would wait for ever. */
const SWITCHED_OFF = { task: 'deny', question: 'deny', plan_enter: 'deny', plan_exit: 'deny' };
const PLAN_AGENT = { edit: { '*': 'deny', '*/plans/*.md': 'ask' } };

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

async function resolvedConfig({ command, query }: LaunchContext): Promise<JsonObject> {
  const at = command.lastIndexOf('acp');
  const asked = [...command.slice(0, at), 'debug', 'config', ...command.filter((word) => word === '--pure')];
  // A command that hides the word, as a script does, leaves the user's rules unknown. Then all is asked about.
  if (at < 0) return {};
  const config = parseJson(await query(asked));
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
  projectSettings: ['opencode.json', 'opencode.jsonc', '.opencode'],
  isSignedIn(environment) {
    return loginsOf(environment).length > 0 || ownConfigs(environment).some(({ provider }) => provider);
  },
  modes: { safe: 'all' },
  stopsOnDenial: true,

  async launch(context) {
    const { environment, isConfined, model } = context;
    const config = await resolvedConfig(context);
    const given = asObject(parse(environment.OPENCODE_CONFIG_CONTENT ?? ''));
    const names = new Set(['build', 'plan', ...Object.keys(asObject(config.agent))]);
    const agents = [...names].map((name) => {
      const own = asObject(asObject(given.agent)[name]);
      return [name, { ...own, permission: permissionOf(name, config) }];
    });
    const content = { ...given, shell: gatedShell(context, config), agent: Object.fromEntries(agents) };
    const [provider = ''] = (model ?? asString(config.model)).split('/');
    const key = storedKeyFor(provider, context);
    const usable = [provider || 'opencode', ...loginsOf(environment)];
    const inUse = [...PROVIDERS].filter(
      ([name, each]) => usable.includes(name) || (!provider && { ...environment, ...key }[each.key]),
    );
    const hosts = inUse.flatMap(([, each]) => each.hosts.map((host) => `https://${host}`));
    return {
      variables: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify(content),
        ...key,
        ...(isConfined && { OPENCODE_DISABLE_AUTOUPDATE: '1' }),
      },
      addresses: [
        ...hosts,
        'https://models.dev',
        'https://models.opencode.ai',
        ...ownConfigs(environment).flatMap(addressesIn),
      ],
      secrets: [
        ...namesMatching(environment, /^OPENCODE_/),
        ...(provider ? [PROVIDERS.get(provider)?.key ?? ''] : KEYS),
      ],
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
