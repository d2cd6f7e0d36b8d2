import { resolve } from 'node:path';
import type { McpServer as AgentServer } from '@agentclientprotocol/sdk';
import type { McpServer } from '../../../protocol/mcp.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Run } from '../engine/engine.ts';
import { askAboutServer, describeServer, readProjectServers, wantedServers } from '../mcp/project-servers.ts';
import { ProjectFiles } from '../prompts/project-files.ts';
import type { SessionSandbox } from '../sandbox/sandbox.ts';
import { readMcpHandover } from '../settings/mcp-handover.ts';
import type { Secrets } from '../settings/secrets.ts';

const pairs = (record: Record<string, string>): { name: string; value: string }[] =>
  Object.entries(record).map(([name, value]) => ({ name, value }));

/** The protocol has no working directory for a server, and wants its program's whole path. */
function forAgent(name: string, server: McpServer, workspace: string, folder = workspace): AgentServer {
  const { command = '', args, env, cwd = '', url, headers, type } = server;
  if (url) return { type: type === 'sse' ? 'sse' : 'http', name, url, headers: pairs(headers) };
  const words = ['-c', 'cd "$0" && exec "$@"', resolve(folder, cwd), command, ...args];
  return { name, command: '/bin/sh', args: words, env: pairs(env) };
}

/** The MCP servers that another agent is given: the hub's, and those of the repository that a person has approved. */
export class AgentServers {
  readonly #handover = readMcpHandover();
  /** By name. `server` is absent after a no. */
  #asked = new Map<string, { fingerprint: unknown; server?: AgentServer }>();

  constructor(private readonly options: { sandbox: SessionSandbox; secrets: Secrets; warn(message: string): void }) {
    for (const [name, why] of Object.entries(this.#handover.problems)) {
      options.warn(`The MCP server "${name}" was not started: ${why}`);
    }
  }

  get all(): AgentServer[] {
    const { workspace } = this.options.sandbox;
    const ofHub = Object.entries(this.#handover.servers).map(([name, server]) => forAgent(name, server, workspace));
    return [...ofHub, ...[...this.#asked.values()].flatMap(({ server }) => server ?? [])];
  }

  /** Asks about what is new or changed in the repository's `.mcp.json`. Returns whether `all` has changed. */
  async follow(run: Run): Promise<boolean> {
    const { sandbox, secrets, warn } = this.options;
    const project = new ProjectFiles(sandbox.policy());
    const [before, earlier] = [JSON.stringify(this.all), this.#asked];
    this.#asked = new Map();
    for (const [name, found] of wantedServers(readProjectServers(project, warn), this.#handover)) {
      try {
        const described = await describeServer(name, found, project.root);
        const { fingerprint } = described;
        const known = earlier.get(name);
        this.#asked.set(name, known && known.fingerprint === fingerprint ? known : { fingerprint });
        if (known?.fingerprint === fingerprint) continue;
        const server = await askAboutServer({ found, described, run, project, secrets });
        if (!server) this.#asked.delete(name);
        else this.#asked.set(name, { fingerprint, server: forAgent(name, server, sandbox.workspace, found.folder) });
      } catch (error) {
        warn(`The MCP server "${name}" of the repository was not started: ${errorMessage(error)}`);
      }
    }
    return JSON.stringify(this.all) !== before;
  }
}
