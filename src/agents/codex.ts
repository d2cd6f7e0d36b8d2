/**
 * Codex. In none of its modes does it ask about every command, and the user's rules file can waive what it does ask.
 * So our hook is the gate, and its own sandbox is off: an approved call runs as approved, or inside our sandbox.
 */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asArray, asObject, asString, type JsonObject, parseJson } from '../../protocol/json.ts';
import { errorMessage } from '../../protocol/text.ts';
import { readPatch } from './codex-patch.ts';
import { HOOK_TIMEOUT_SECONDS } from './hook.ts';
import type { AgentProfile, LaunchContext, Variables, WithheldProject } from './profile.ts';
import { atHome, readAgentFile, serverAddresses } from './user-files.ts';

const KEYS = ['OPENAI_API_KEY', 'CODEX_API_KEY'];
const OPENAI = 'https://api.openai.com/v1';
const HOOK_KEY = '/<session-flags>/config.toml:pre_tool_use:0:0';
const PROJECT_FILE = '.codex/config.toml';
const HARMLESS_SETTINGS =
  `model model_reasoning_effort model_reasoning_summary model_verbosity personality hooks features
  approval_policy sandbox_mode sandbox_workspace_write developer_instructions project_doc_max_bytes
  project_doc_fallback_filenames web_search`.split(/\s+/);
const MATCHER = '^(Bash|apply_patch|view_image|mcp__.*)$';

const folderOf = (environment: Variables): string => environment.CODEX_HOME || atHome(environment, '.codex');
const overridesOf = ({ CODEX_CONFIG }: Variables): JsonObject => asObject(parseJson(CODEX_CONFIG ?? ''));
const configOf = (environment: Variables): JsonObject => ({
  ...readAgentFile(join(folderOf(environment), 'config.toml')),
  ...overridesOf(environment),
});

const providerNameOf = (environment: Variables): string =>
  environment.MODEL_PROVIDER ?? asString(configOf(environment).model_provider);
const providerOf = (environment: Variables): JsonObject =>
  asObject(asObject(configOf(environment).model_providers)[providerNameOf(environment)]);

/** Codex runs a hook only if its digest is on record. Trusting all hooks instead would take in the repository's. */
function hooksWith(hook: string, own: JsonObject): JsonObject {
  // Any other failure of a hook lets the call through.
  const handler = { async: false, command: `${hook} || exit 2`, timeout: HOOK_TIMEOUT_SECONDS, type: 'command' };
  const identity = JSON.stringify({ event_name: 'pre_tool_use', hooks: [handler], matcher: MATCHER });
  const trusted_hash = `sha256:${createHash('sha256').update(identity).digest('hex')}`;
  return {
    ...own,
    PreToolUse: [{ matcher: MATCHER, hooks: [handler] }, ...asArray(own.PreToolUse)],
    state: { ...asObject(own.state), [HOOK_KEY]: { enabled: true, trusted_hash } },
  };
}

/** Logging in with a key would save it in the user's folder. A provider reads it from a variable instead. */
function providerForKey({ environment, storedKeys }: LaunchContext): JsonObject | null {
  const env_key = KEYS.find((name) => storedKeys[name] ?? environment[name]);
  if (!env_key) return null;
  const base_url = asString(configOf(environment).openai_base_url) || environment.OPENAI_BASE_URL || OPENAI;
  return { name: 'OpenAI', base_url, env_key, wire_api: 'responses' };
}

/** The key of its provider, and the settings that send it to the right address. */
function accessOf(context: LaunchContext): { config: JsonObject; keys: Variables } {
  const { environment, storedKeys, wantsLogin, standIn } = context;
  const keyed = wantsLogin ? providerForKey(context) : null;
  const provider = keyed ?? providerOf(environment);
  const keyName = asString(provider.env_key);
  const keys = keyName ? { [keyName]: storedKeys[keyName] ?? environment[keyName] } : {};
  const real = { address: asString(provider.base_url) || OPENAI, keys };
  // It copies its variables into a file that anyone may read, in one thread that no setting of ours reaches.
  const given = standIn(real, { always: Object.hasOwn(storedKeys, keyName) });
  if (given === real && !keyed) return { config: {}, keys };
  const name = keyed ? 'openai-key' : providerNameOf(environment);
  const relayed = given !== real && { base_url: given.address, supports_websockets: false };
  const providers = { ...asObject(overridesOf(environment).model_providers), [name]: { ...provider, ...relayed } };
  return { config: { model_provider: name, model_providers: providers }, keys: given.keys };
}

/** Its adapter trusts every workspace, so each setting of the repository's that starts something is overruled. */
function overruling({ folders }: WithheldProject, environment: Variables): JsonObject {
  const layers = folders.map((folder) => join(folder, PROJECT_FILE)).filter((path) => existsSync(path));
  const read = (path: string): JsonObject => {
    try {
      return asObject(Bun.TOML.parse(readFileSync(path, 'utf8').replace(/^\uFEFF/, '')));
    } catch (error) {
      throw new Error(`was not started, since it would obey ${path}, which cannot be read: ${errorMessage(error)}`);
    }
  };
  const theirs = layers.map(read);
  const switchedOff = (table: string): JsonObject => {
    const entries = theirs.flatMap((layer) => Object.entries(asObject(layer[table])));
    const off = entries.map(([name, entry]) => [name, { ...asObject(entry), enabled: false }]);
    return off.length > 0
      ? { [table]: { ...asObject(overridesOf(environment)[table]), ...Object.fromEntries(off) } }
      : {};
  };
  // A variable such as BASH_ENV would run in every approved command. Tables merge, so it is given its own value back.
  const own = { ...environment, ...asObject(asObject(configOf(environment).shell_environment_policy).set) };
  const names = theirs.flatMap((layer) => Object.keys(asObject(asObject(layer.shell_environment_policy).set)));
  const set = Object.fromEntries(names.map((name) => [name, own[name] ?? '']));
  const variables = names.length > 0 && { shell_environment_policy: { set } };
  return { ...switchedOff('mcp_servers'), ...switchedOff('plugins'), ...variables };
}

export const CODEX: AgentProfile = {
  name: 'Codex',
  command: ['codex-acp'],
  shortName: 'codex',
  program: /^codex-acp(@|$)/,
  reportsAs: '@agentclientprotocol/codex-acp',
  install: 'npm install -g @agentclientprotocol/codex-acp',
  login: ['codex-acp', 'cli', 'login', '--device-auth'],
  keyNames: KEYS,
  // It runs a repository's hooks only once the user has trusted them in Codex itself.
  projectSettings: [{ path: PROJECT_FILE, harmless: HARMLESS_SETTINGS }],
  isSignedIn(environment) {
    const { model_provider = 'openai', cli_auth_credentials_store: store = 'file' } = configOf(environment);
    return model_provider !== 'openai' || store !== 'file' || existsSync(join(folderOf(environment), 'auth.json'));
  },
  modes: { configId: 'collaboration_mode', safe: ['default', 'plan'] },
  usageIncludes: ['thought'],
  // Otherwise it does not report how its subagents' calls end.
  clientCapabilities: { subagents: {} },
  telemetry: ['ab.chatgpt.com'],

  launch(context) {
    const { environment, withheld, hook } = context;
    const own = overridesOf(environment);
    const access = accessOf(context);
    const config = {
      ...own,
      ...access.config,
      ...(withheld && overruling(withheld, environment)),
      // With its own sandbox off, its usual search of a cache fetches live pages instead, and that passes no hook.
      web_search: configOf(environment).web_search === 'live' ? 'live' : 'disabled',
      hooks: hooksWith(hook, asObject(own.hooks)),
      // What is typed into a command's terminal passes no hook.
      features: { ...asObject(own.features), hooks: true, unified_exec_tty: false },
    };
    const { base_url, env_http_headers } = providerOf(environment);
    const ownAddresses = [
      base_url,
      configOf(environment).openai_base_url,
      environment.OPENAI_BASE_URL,
      ...serverAddresses(configOf(environment).mcp_servers),
    ];
    return {
      variables: {
        INITIAL_AGENT_MODE: 'agent-full-access',
        CODEX_CONFIG: JSON.stringify(config),
        ...access.keys,
      },
      addresses: [OPENAI, 'https://chatgpt.com', 'https://auth.openai.com', ...ownAddresses.map(asString)],
      secrets: Object.values(asObject(env_http_headers)).map(asString),
    };
  },

  async verify(request, cwd) {
    const { hooks } = asObject(await request('_codex/hooks/list', { cwd }).catch(() => ({})));
    const ours = asObject(asArray(hooks).find((each) => asObject(each).key === HOOK_KEY));
    if (ours.enabled === true && ours.trustStatus === 'trusted') return;
    const advice = 'Update codex-acp, and see that its configuration does not switch hooks off.';
    throw new Error(`does not run the hook that puts its calls to the hub, so it would not ask. ${advice}`);
  },

  stateFolders: (environment) => [
    {
      path: folderOf(environment),
      kept: ['sessions/', 'auth.json'],
      copied: Object.fromEntries(
        ['installation_id', 'models_cache.json'].map((name) => [name, join(folderOf(environment), name)]),
      ),
      leftOut: /^(\.?tmp|log|cache|shell_snapshots|.*locks|.*\.sqlite.*|.*\.jsonl|.*\.lock)$/,
      // Without this lock it does not fetch its plugin catalogue from GitHub at every start.
      blocked: ['.tmp/plugins.sync.lock'],
    },
  ],

  readHook({ tool_name, tool_input, tool_use_id, agent_id, cwd }) {
    const toolCallId = [agent_id, tool_use_id].map(asString).filter(Boolean).join('/');
    const call = { toolCallId, name: asString(tool_name), rawInput: tool_input };
    const { command } = asObject(tool_input);
    if (call.name === 'Bash') return { ...call, kind: 'execute', rawInput: { command, cwd } };
    if (call.name === 'apply_patch') return { ...call, ...readPatch(asString(command)) };
    return { ...call, kind: call.name === 'view_image' ? 'read' : 'other' };
  },

  readCall(call) {
    const said = asArray(asObject(asObject(call.rawOutput).result).content).map((each) =>
      asString(asObject(each).text),
    );
    return said.some(Boolean) ? { ...call, rawOutput: said.join('\n') } : call;
  },

  readUpdate(update) {
    const isText = update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text';
    return isText && asString(asObject(update.content).text).startsWith('PreToolUse hook blocked') ? null : update;
  },

  readActivity({ _meta }) {
    const { type } = asObject(asObject(asObject(_meta).codex).threadStatus);
    if (type === undefined) return undefined;
    if (type === 'systemError') return 'failed';
    return type === 'active' ? 'working' : 'idle';
  },
};
