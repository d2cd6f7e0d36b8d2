/**
 * Codex. In none of its modes does it ask about every command, and the user's rules file can waive what it does ask.
 * So our hook is the gate, and its own sandbox is off: an approved call runs as approved, or inside our sandbox.
 */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { asArray, asObject, asString, type JsonObject, parseJson } from '../../protocol/json.ts';
import { readPatch } from './codex-patch.ts';
import { HOOK_TIMEOUT_SECONDS } from './hook.ts';
import type { AgentProfile, LaunchContext, Variables } from './profile.ts';
import { atHome, readAgentFile, serverAddresses } from './user-files.ts';

const KEYS = ['OPENAI_API_KEY', 'CODEX_API_KEY'];
const OPENAI = 'https://api.openai.com/v1';
const HOOK_KEY = '/<session-flags>/config.toml:pre_tool_use:0:0';
const MATCHER = '^(Bash|apply_patch|view_image|mcp__.*)$';

const folderOf = (environment: Variables): string => environment.CODEX_HOME || atHome(environment, '.codex');
const overridesOf = ({ CODEX_CONFIG }: Variables): JsonObject => asObject(parseJson(CODEX_CONFIG ?? ''));
const configOf = (environment: Variables): JsonObject => ({
  ...readAgentFile(join(folderOf(environment), 'config.toml')),
  ...overridesOf(environment),
});

function providerOf(environment: Variables): JsonObject {
  const { model_provider, model_providers } = configOf(environment);
  return asObject(asObject(model_providers)[environment.MODEL_PROVIDER ?? asString(model_provider)]);
}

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
function providerForKey({ environment, storedKeys }: LaunchContext): { config: JsonObject; key: Variables } | null {
  const env_key = KEYS.find((name) => storedKeys[name] ?? environment[name]);
  if (!env_key) return null;
  const base_url = asString(configOf(environment).openai_base_url) || environment.OPENAI_BASE_URL || OPENAI;
  const provider = { name: 'OpenAI', base_url, env_key, wire_api: 'responses' };
  return {
    config: { model_provider: 'openai-key', model_providers: { 'openai-key': provider } },
    key: { [env_key]: storedKeys[env_key] ?? environment[env_key] },
  };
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
  projectSettings: ['.codex/config.toml'],
  isSignedIn(environment) {
    const { model_provider = 'openai', cli_auth_credentials_store: store = 'file' } = configOf(environment);
    return model_provider !== 'openai' || store !== 'file' || existsSync(join(folderOf(environment), 'auth.json'));
  },
  modes: { configId: 'collaboration_mode', safe: ['default', 'plan'] },
  usageIncludes: ['thought'],
  // Otherwise it does not report how its subagents' calls end.
  clientCapabilities: { subagents: {} },
  telemetry: ['ab.chatgpt.com'],
  housekeeping: ['github.com', 'api.github.com', 'codeload.github.com'],

  launch(context) {
    const { environment, storedKeys, wantsLogin, hook } = context;
    const own = overridesOf(environment);
    const keyed = wantsLogin ? providerForKey(context) : null;
    const config = {
      ...own,
      ...keyed?.config,
      hooks: hooksWith(hook, asObject(own.hooks)),
      // What is typed into a command's terminal passes no hook.
      features: { ...asObject(own.features), hooks: true, unified_exec_tty: false },
    };
    const { base_url, env_key, env_http_headers } = providerOf(environment);
    const keyName = asString(env_key);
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
        ...(keyName in storedKeys && { [keyName]: storedKeys[keyName] }),
        ...keyed?.key,
      },
      addresses: [OPENAI, 'https://chatgpt.com', 'https://auth.openai.com', ...ownAddresses.map(asString)],
      secrets: [keyName, ...Object.values(asObject(env_http_headers)).map(asString)],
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
