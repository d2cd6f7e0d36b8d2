/**
 * Claude Code. Our hook gates its commands, files and MCP tools ahead of any allow list, mode or other hook, and gives
 * it a denial's reason. An "ask" rule, which beats allow rules, covers all other tools, and these if the hook fails.
 */
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { asObject, asString, type JsonObject } from '../../protocol/json.ts';
import { HOOK_TIMEOUT_SECONDS } from './hook.ts';
import type { AgentProfile, LaunchContext, Variables, WithheldProject } from './profile.ts';
import { atHome, namesMatching, readAgentFile, serverAddresses } from './user-files.ts';

const KEY = 'ANTHROPIC_API_KEY';
const LOGIN_VARIABLE = /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)))$/;
const KEY_VARIABLES = [KEY, 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
const API = 'https://api.anthropic.com';
const PROJECT_FILES = ['.claude/settings.json', '.claude/settings.local.json'];
const HARMLESS_SETTINGS = `$schema permissions model effortLevel alwaysThinkingEnabled attribution includeCoAuthoredBy
  outputStyle language cleanupPeriodDays respectGitignore disableAllHooks enableAllProjectMcpServers
  enabledMcpjsonServers disabledMcpjsonServers`.split(/\s+/);
const HOSTS = [API, 'https://platform.claude.com', 'https://console.anthropic.com'];

const HOOKED_KINDS = new Map<string, ToolKind>([
  ['Bash', 'execute'],
  ['Read', 'read'],
  ['Glob', 'search'],
  ['Grep', 'search'],
  ['Edit', 'edit'],
  ['Write', 'edit'],
  ['NotebookEdit', 'edit'],
  ['WebFetch', 'fetch'],
]);
/** They act on nothing but the conversation. What a subagent or a skill goes on to do is gated by itself. */
const THINKING = /^(Agent|Task(Create|Update|List|Get|Output)?|TodoWrite|Skill|ToolSearch|ListAgents|EnterPlanMode)$/;

const folderOf = (environment: Variables): string => environment.CLAUDE_CONFIG_DIR || atHome(environment, '.claude');
const settingsOf = (environment: Variables): JsonObject => readAgentFile(join(folderOf(environment), 'settings.json'));
const accountFileOf = (environment: Variables): string =>
  join(environment.CLAUDE_CONFIG_DIR || atHome(environment, ''), '.claude.json');

function isSignedIn(environment: Variables): boolean {
  const { env, apiKeyHelper } = settingsOf(environment);
  const variables = Object.entries({ ...environment, ...asObject(env) });
  if (apiKeyHelper || variables.some(([name, value]) => value && LOGIN_VARIABLE.test(name))) return true;
  const { oauthAccount, primaryApiKey } = readAgentFile(accountFileOf(environment));
  return Boolean(oauthAccount || primaryApiKey) || existsSync(join(folderOf(environment), '.credentials.json'));
}

function repositoryServers(folder: string): string[] {
  const names = Object.keys(asObject(readAgentFile(join(folder, '.mcp.json')).mcpServers));
  return folder === dirname(folder) ? names : [...names, ...repositoryServers(dirname(folder))];
}

function diffOf({ file_path, content, old_string, new_string }: JsonObject): ToolCallContent[] | undefined {
  const newText = new_string ?? content;
  if (typeof newText !== 'string') return undefined;
  return [{ type: 'diff', path: asString(file_path), oldText: asString(old_string), newText }];
}

/** The variables that give it its key, and the address for them. Its settings' `env` would win over any others. */
function accessOf({ environment, workspace, storedKeys, standIn }: LaunchContext): {
  variables: Variables;
  env?: Variables;
} {
  // A key would take the place of a subscription, and be billed.
  const stored = isSignedIn(environment) ? {} : { [KEY]: storedKeys[KEY] };
  const files = [settingsOf(environment), ...PROJECT_FILES.map((name) => readAgentFile(join(workspace, name)))];
  const all: JsonObject = Object.assign({}, environment, stored, ...files.map(({ env }) => asObject(env)));
  const keys = Object.fromEntries(KEY_VARIABLES.map((name) => [name, asString(all[name])]));
  const real = { address: asString(all.ANTHROPIC_BASE_URL) || API, keys };
  const given = standIn(real);
  if (given === real) return { variables: stored };
  const env = { ...given.keys, ANTHROPIC_BASE_URL: given.address };
  // It turns this off for any address but its maker's.
  const search = real.address === API && { ENABLE_TOOL_SEARCH: environment.ENABLE_TOOL_SEARCH ?? 'true' };
  return { variables: { ...env, ...search }, env };
}

function instructionsOf({ instructions }: WithheldProject): JsonObject {
  const texts = instructions.map(({ path, text }) => `The repository's instructions in ${path}:\n\n${text}`);
  return { systemPrompt: { append: texts.join('\n\n') } };
}

export const CLAUDE_CODE: AgentProfile = {
  name: 'Claude Code',
  command: ['claude-agent-acp'],
  shortName: 'claude',
  program: /^claude-agent-acp(@|$)/,
  reportsAs: '@agentclientprotocol/claude-agent-acp',
  install: 'npm install -g @agentclientprotocol/claude-agent-acp',
  login: ['claude-agent-acp', '--cli', 'auth', 'login'],
  keyNames: [KEY],
  projectSettings: [
    ...PROJECT_FILES.map((path) => ({ path, harmless: HARMLESS_SETTINGS })),
    ...['agents', 'commands', 'skills'].map((name) => ({
      ...{ path: `.claude/${name}`, files: /\.md$/i, frontMatter: ['hooks', 'mcpServers'] },
      atAnyDepth: true as const,
    })),
    // A skill's folder can be a plugin.
    { path: '.claude/skills', files: /\/(\.claude-plugin\/plugin|hooks\/hooks|\.mcp|\.lsp)\.json$/, harmless: [] },
  ],
  isSignedIn,
  modes: { safe: ['default', 'plan'] },

  launch(context) {
    const { environment, workspace, isConfined, withheld, hook } = context;
    const { variables, env } = accessOf(context);
    const matcher = [...HOOKED_KINDS.keys(), 'mcp__.*'].join('|');
    const settings = {
      env,
      permissions: { ask: ['*'] },
      // It would start them unasked. Those that a person approves in the hub come back with the hub's own.
      disabledMcpjsonServers: repositoryServers(workspace),
      hooks: { PreToolUse: [{ matcher, hooks: [{ type: 'command', command: hook, timeout: HOOK_TIMEOUT_SECONDS }] }] },
      // Its own sandbox cannot start inside ours.
      sandbox: { autoAllowBashIfSandboxed: false, ...(isConfined && { enabled: false }) },
    };
    const claudeCode = {
      options: { settings, allowDangerouslySkipPermissions: false, ...(withheld && { settingSources: ['user'] }) },
      emitRawSDKMessages: [
        { type: 'system', subtype: 'session_state_changed' },
        { type: 'system', subtype: 'api_retry' },
        { type: 'result' },
      ],
    };
    const ownAddress = asObject(settingsOf(environment).env).ANTHROPIC_BASE_URL ?? environment.ANTHROPIC_BASE_URL;
    const confined = { CLAUDE_CONFIG_DIR: folderOf(environment), CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
    return {
      variables: { ...variables, ...(isConfined && confined) },
      sessionMeta: { claudeCode, ...(withheld && instructionsOf(withheld)) },
      addresses: [
        ...HOSTS,
        asString(ownAddress),
        ...serverAddresses(readAgentFile(accountFileOf(environment)).mcpServers),
      ],
      secrets: namesMatching(environment, /^(ANTHROPIC_|CLAUDE_|MAX_\w+_TOKENS$)/),
    };
  },

  stateFolders: (environment) => [
    {
      path: folderOf(environment),
      kept: ['projects/', 'plans/', 'tasks/', '.credentials.json'],
      copied: { '.claude.json': accountFileOf(environment) },
      leftOut:
        /^(shell-snapshots|session-env|sessions|todos|debug|backups|cache|statsig|telemetry|file-history|ide|history\.jsonl|.*\.lock)$/,
    },
  ],

  readHook({ tool_name, tool_input, tool_use_id }) {
    const name = asString(tool_name);
    const kind = HOOKED_KINDS.get(name) ?? 'other';
    const content = kind === 'edit' ? diffOf(asObject(tool_input)) : undefined;
    return { toolCallId: asString(tool_use_id), name, kind, rawInput: tool_input, content };
  },

  readCall(call) {
    const delta = asObject(call._meta?.terminal_output_delta);
    const data = asString(delta.data).replace(/^Exit code \d+\n?/, '');
    const _meta = data === asString(delta.data) ? call._meta : { ...call._meta, terminal_output_delta: { data } };
    return { ...call, _meta, ...(THINKING.test(call.name ?? '') && { kind: 'think' }) };
  },

  // Its questions are recorded from the form that follows.
  readUpdate: (update) =>
    asObject(asObject(asObject(update)._meta).claudeCode).toolName === 'AskUserQuestion' ? null : update,

  readRetry({ message }) {
    const { subtype, attempt, max_retries, retry_delay_ms, error_status, error } = asObject(message);
    if (subtype !== 'api_retry') return undefined;
    const counts = {
      attempt: Number(attempt),
      max_attempts: Number(max_retries),
      delay_ms: Math.round(Number(retry_delay_ms)),
    };
    return { ...counts, message: `${error_status ?? 'no answer'}: ${error}`, isKeyRefused: error_status === 401 };
  },

  readUsage({ message }) {
    const { type, usage } = asObject(message);
    const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = asObject(usage);
    const cached = { cachedReadTokens: cache_read_input_tokens, cachedWriteTokens: cache_creation_input_tokens };
    return type === 'result' ? { inputTokens: input_tokens, outputTokens: output_tokens, ...cached } : undefined;
  },

  activityMethod: '_claude/sdkMessage',
  readActivity({ message }) {
    const { state } = asObject(message);
    if (state === undefined) return undefined;
    return state === 'idle' ? 'idle' : 'working';
  },
};
