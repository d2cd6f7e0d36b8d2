import { type McpHandover, type McpServer, withVariables } from '../../../protocol/mcp.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Keys } from './keys.ts';

export type McpSources = {
  servers: Record<string, McpServer>;
  /** The session's `mcpOff`, and that of each session that it works for. */
  off: string[];
  workspace: string;
  keys: Keys;
  environment: Record<string, string | undefined>;
};

/** The servers of a worker that starts now. One that lacks a variable costs only itself. */
export function mcpHandoverOf({ servers, off, workspace, keys, environment }: McpSources): McpHandover {
  const handover: McpHandover = { servers: {}, off: [...off], problems: {} };
  const lookUp = (name: string): string | undefined =>
    name === 'workspaceFolder' ? workspace : (keys.pick([name])[name] ?? environment[name]);
  for (const [name, server] of Object.entries(servers)) {
    if (server.disabled) handover.off.push(name);
    if (handover.off.includes(name)) continue;
    try {
      handover.servers[name] = withVariables(server, lookUp);
    } catch (error) {
      handover.problems[name] = errorMessage(error);
    }
  }
  return handover;
}
