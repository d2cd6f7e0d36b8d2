/** The one catalogue of tools, for the worker, the rules and the panel. */
import { asArray, asObject } from './json.ts';
import type { Call } from './worker-data.ts';

/**
 * `command` starts a program, and `input` goes to one that runs. `read` and `edit` work on files. `remote` is carried
 * out by the hub, and `network` stands for a connection that a confined command makes.
 */
export type ToolKind = 'command' | 'input' | 'process' | 'read' | 'edit' | 'remote' | 'network' | 'other';

export type ToolEntry = {
  kind: ToolKind;
  /** The verb of its line in a transcript. */
  action: string;
  /** The arguments that hold what it runs: one that is shell text, or a program and then its words. */
  command?: string[];
  /** The arguments that hold a path, or a list of them. */
  paths?: string[];
  /** The arguments that name its target in that line, if not those above. */
  target?: string[];
  /** The hub's routes behind a remote tool. */
  routes?: string[];
  /** A kind of call of the Agent Client Protocol, which is no tool of the built-in agent. */
  isAgentKind?: true;
};

const AGENT_PATHS = [
  ...['path', 'paths', 'filePath', 'filepath', 'file_path', 'notebook_path'],
  ...['diffs', 'announcedDiffs', 'locations', 'source', 'destination'],
];

export const TOOLS = {
  run_command: { kind: 'command', action: 'Run', command: ['command'] },
  spawn_process: { kind: 'command', action: 'Start', command: ['executable', 'arguments'] },
  send_process: { kind: 'input', action: 'Send to', command: ['input'], target: ['session_id'] },
  poll_process: { kind: 'process', action: 'Wait for', target: ['session_ids'] },
  read_process: { kind: 'process', action: 'Read output', target: ['session_id'] },
  read_text: { kind: 'read', action: 'Read', paths: ['path'] },
  list_files: { kind: 'read', action: 'List', paths: ['path'], target: ['path', 'pattern'] },
  search_text: { kind: 'read', action: 'Search', paths: ['path'], target: ['pattern', 'path', 'glob'] },
  read_image: { kind: 'read', action: 'Look at', paths: ['path'] },
  modality_assist: { kind: 'read', action: 'Look at', paths: ['path'] },
  str_replace_edit: { kind: 'edit', action: 'Edit', paths: ['path'] },
  write_file: { kind: 'edit', action: 'Write', paths: ['path'] },
  network: { kind: 'network', action: 'Connect to', target: ['host'] },
  fetch_url: { kind: 'other', action: 'Fetch', target: ['url'] },
  use_skill: { kind: 'other', action: 'Use the skill', target: ['name'] },
  mcp_server: { kind: 'other', action: 'Start the MCP server', target: ['server'] },
  agent_settings: { kind: 'other', action: "Use the repository's settings for", target: ['agent'] },
  ask_questions: { kind: 'other', action: 'Ask' },
  plan: { kind: 'remote', action: 'Plan', target: ['operation'], routes: ['plan/read', 'plan/replace'] },
  subagent_fork: { kind: 'remote', action: 'Fork a subagent', routes: ['subagent/clean-fork'] },
  subagent_send: { kind: 'remote', action: 'Send to', target: ['subagent_id', 'operation'], routes: ['subagent/send'] },
  subagent_receive: { kind: 'remote', action: 'Check on', target: ['subagent_id'], routes: ['subagent/receive'] },

  bash: { kind: 'command', action: 'bash', command: ['command'], isAgentKind: true },
  execute: { kind: 'command', action: 'execute', isAgentKind: true },
  read: { kind: 'read', action: 'read', paths: AGENT_PATHS, isAgentKind: true },
  search: { kind: 'read', action: 'search', paths: AGENT_PATHS, isAgentKind: true },
  edit: { kind: 'edit', action: 'edit', paths: AGENT_PATHS, isAgentKind: true },
  delete: { kind: 'edit', action: 'delete', paths: AGENT_PATHS, isAgentKind: true },
  move: { kind: 'edit', action: 'move', paths: AGENT_PATHS, isAgentKind: true },
  fetch: { kind: 'other', action: 'fetch', isAgentKind: true },
  think: { kind: 'other', action: 'think', isAgentKind: true },
  switch_mode: { kind: 'other', action: 'switch_mode', isAgentKind: true },
  other: { kind: 'other', action: 'other', isAgentKind: true },
} as const satisfies Record<string, ToolEntry>;

export type ToolName = keyof typeof TOOLS;

export function toolNamed(name: string): ToolEntry | undefined {
  return Object.hasOwn(TOOLS, name) ? TOOLS[name as ToolName] : undefined;
}

/** The built-in tools whose rules also hold for another agent's calls of these names. */
const COUNTERPARTS: ReadonlyMap<string, string[]> = new Map([
  ['bash', ['run_command']],
  ['execute', ['run_command']],
  ['read', ['read_text']],
  ['search', ['search_text', 'list_files']],
  ['edit', ['write_file', 'str_replace_edit']],
  ['fetch', ['fetch_url']],
]);

/** Whether a rule for `tool` speaks of calls named `name`. */
export function isRuleFor(tool: string, name: string): boolean {
  const isSameMcpTool = tool.startsWith('mcp__') && name === `other.${tool}`;
  return tool === name || isSameMcpTool || (COUNTERPARTS.get(name)?.includes(tool) ?? false);
}

/** The paths that a call names, as they are written. */
export function pathsNamedBy({ name, arguments: given }: Call): string[] {
  const values = (toolNamed(name)?.paths ?? []).map((argument) => asObject(given)[argument]);
  const items = values.flatMap((value) => [value, ...asArray(value)]);
  // Another agent's diff is an object with a path.
  return items.map((item) => asObject(item).path ?? item).filter((item) => typeof item === 'string');
}
