/**
 * Gemini CLI. A policy file of ours takes the place of the user's. It makes every tool ask, at a priority above their
 * settings' allow lists and below their exclusions, and carries their own deny rules over.
 */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { asArray, asObject, asString, isObject, type JsonObject } from '../../protocol/json.ts';
import type { AgentProfile, LaunchContext, Variables } from './profile.ts';
import { atHome, namesMatching, readAgentFile, serverAddresses } from './user-files.ts';

const KEY = 'GEMINI_API_KEY';
const HOSTS = ['generativelanguage', 'cloudcode-pa', 'oauth2', 'www', 'aiplatform'];
const API = 'https://generativelanguage.googleapis.com';
const WORKING_MODES = ['default', 'autoEdit', 'yolo'];

const RULES = [
  { toolName: '*', decision: 'ask_user', priority: 350 },
  // Without a pattern, it runs what it takes for harmless, such as `cat` and `git log`, whatever the rule says.
  { toolName: 'run_shell_command', argsPattern: 'command', decision: 'ask_user', priority: 355 },
  { toolName: 'exit_plan_mode', decision: 'deny', priority: 360, modes: WORKING_MODES },
  { toolName: ['run_shell_command', 'enter_plan_mode'], decision: 'deny', priority: 360, modes: ['plan'] },
  // Its subagents' calls are neither reported nor asked about.
  { toolName: 'invoke_agent', decision: 'deny', priority: 360 },
];
const THINKING = /^(update_topic|write_todos|activate_skill|enter_plan_mode|tracker_\w+|get_internal_docs)$/;
const SHELL_REPORT =
  /^Output: (?:\(empty\)|(.*?))(?:\nExit Code: (\d+))?(\nSignal: \w+)?(?:\n(Background PIDs: [\d, ]+))?\nProcess Group PGID: \d+$/s;

const folderOf = (environment: Variables): string =>
  join(environment.GEMINI_CLI_HOME || atHome(environment, ''), '.gemini');
const settingsOf = (environment: Variables): JsonObject => readAgentFile(join(folderOf(environment), 'settings.json'));

function usesKey(environment: Variables): boolean {
  const { selectedType = 'gemini-api-key' } = asObject(asObject(settingsOf(environment).security).auth);
  return selectedType === 'gemini-api-key';
}

function isSignedIn(environment: Variables): boolean {
  return !usesKey(environment) || Boolean(environment[KEY]) || existsSync(join(folderOf(environment), '.env'));
}

/** The variables that give it its key, and the address for that. A key that it has no use for is kept from its commands too. */
function accessOf({ environment, storedKeys, standIn }: LaunchContext): Variables {
  const key = isSignedIn(environment) ? environment[KEY] : storedKeys[KEY];
  const real = { address: environment.GOOGLE_GEMINI_BASE_URL || API, keys: { [KEY]: key } };
  const given = standIn(real);
  return { ...given.keys, ...(given !== real && usesKey(environment) && { GOOGLE_GEMINI_BASE_URL: given.address }) };
}

function ownDenials(environment: Variables): JsonObject[] {
  const named = asArray(settingsOf(environment).policyPaths).map((path) => asString(path).replace(/^~\//, ''));
  const places = [
    join(folderOf(environment), 'policies'),
    ...named.map((path) => resolve(atHome(environment, ''), path)),
  ];
  const filesAt = (place: string): string[] =>
    place.endsWith('.toml') ? [place] : [...new Bun.Glob('*.toml').scanSync({ cwd: place, absolute: true })];
  const files = places.filter((place) => existsSync(place)).flatMap(filesAt);
  const rules = files.flatMap((file) => asArray(readAgentFile(file).rule).map(asObject));
  return rules.filter(({ decision }) => decision === 'deny').map((rule) => ({ ...rule, priority: 370 }));
}

function toToml(value: unknown): string {
  if (!isObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)} = ${toToml(each)}`)}}`;
}

/** The command is the title. Its folder is in a line that the model's own words follow, so doubt leaves that whole. */
function readShellCall(call: ToolCallUpdate): ToolCallUpdate {
  const text = asString(asObject(asObject(call.content?.[0]).content).text);
  if (call.status === 'completed') {
    const [report, output = '', code = '0', signal, background] = SHELL_REPORT.exec(text) ?? [];
    if (!report || signal) return call;
    const data = [output, background].filter(Boolean).join('\n');
    const _meta = { terminal_output: { data }, terminal_exit: { exit_code: Number(code) } };
    return { ...call, content: [], _meta };
  }
  if (call.status === 'failed') return call;
  const [, folder = text] = /^\[in ([^\]]*)\](?: \([^\]]*\))?(?: \[background\])?$/.exec(text) ?? [];
  const place = text.startsWith('[current working directory ') ? {} : { working_directory: folder };
  return { ...call, content: [], rawInput: { command: call.title, ...place } };
}

export const GEMINI_CLI: AgentProfile = {
  name: 'Gemini CLI',
  command: ['gemini', '--acp'],
  shortName: 'gemini',
  program: /^gemini(-cli)?(@|$)/,
  reportsAs: 'gemini-cli',
  install: 'npm install -g @google/gemini-cli',
  login: ['gemini'],
  keyNames: [KEY],
  // It obeys a repository only in a folder that the user has trusted in Gemini CLI itself.
  projectSettings: [],
  isSignedIn,
  modes: { safe: ['default', 'plan'] },
  usageIncludes: ['cached'],
  telemetry: ['play.googleapis.com'],

  launch(context) {
    const { environment, workspace, write } = context;
    const policy = write('policy.toml', `rule = [${[...RULES, ...ownDenials(environment)].map(toToml)}]\n`);
    // A folder that it does not trust gets no MCP server, and every checkout is new to it. Trust is given only where
    // the repository has no settings for it to obey.
    const isPlain = !existsSync(join(workspace, '.gemini')) && !existsSync(join(workspace, '.env'));
    const ownAddresses = [
      environment.GOOGLE_GEMINI_BASE_URL,
      environment.GOOGLE_VERTEX_BASE_URL,
      ...serverAddresses(settingsOf(environment).mcpServers),
    ];
    return {
      // Only with --debug does it report a command's exit code.
      arguments: ['--debug', '--policy', policy],
      variables: {
        ...accessOf(context),
        ...(isPlain && !environment.GEMINI_CLI_TRUST_WORKSPACE && { GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
      },
      addresses: [...HOSTS.map((host) => `https://${host}.googleapis.com`), ...ownAddresses.map(asString)],
      secrets: namesMatching(environment, /^(GEMINI_|GOOGLE_API_KEY$)/),
    };
  },

  stateFolders: (environment) => [
    {
      path: folderOf(environment),
      kept: ['tmp/', 'oauth_creds.json'],
      copied: { 'projects.json': join(folderOf(environment), 'projects.json') },
      leftOut: /^(history|state\.json|.*\.lock)$/,
    },
  ],

  readCall(call) {
    const { server_name, tool_name } = asObject(asObject(call._meta?.['gemini-cli']).mcp);
    if (server_name) return { ...call, kind: 'other', name: `mcp__${server_name}__${tool_name}` };
    const [name = ''] = call.toolCallId.split('__');
    if (name === 'run_shell_command' && call.kind === 'execute') return readShellCall(call);
    if (name === 'exit_plan_mode') return { ...call, kind: 'switch_mode' };
    return THINKING.test(name) ? { ...call, kind: 'think' } : call;
  },

  readUpdate(update) {
    const text = update.sessionUpdate === 'agent_message_chunk' ? asString(asObject(update.content).text) : '';
    const [, currentModeId] = /^\[MODE_UPDATE\] (\w+)$/.exec(text) ?? [];
    return currentModeId ? { sessionUpdate: 'current_mode_update', currentModeId } : update;
  },
};
