import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { McpServer } from '../../../protocol/mcp.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { Run } from '../engine/engine.ts';
import { Reaper } from '../processes/reaper.ts';
import { waitFor } from '../processes/wait-for.ts';
import type { ProjectFiles } from '../prompts/project-files.ts';
import { SECRET_VARIABLE_NAME } from '../sandbox/policy/places.ts';
import type { WorkerSettings } from '../settings/load.ts';
import { readMcpHandover } from '../settings/mcp-handover.ts';
import type { Secrets } from '../settings/secrets.ts';
import type { Section } from '../state/snapshot.ts';
import type { Tool } from '../tools/tool.ts';
import {
  askAboutServer,
  describeServer,
  type ProjectServer,
  readProjectServers,
  wantedServers,
} from './project-servers.ts';
import type { RunningServer } from './server.ts';

/** With the worker's own, this stays within the 128 that some APIs take. */
const MAX_TOOLS = 100;
/** How long a run waits for a server that it starts, and for one that says its tools have changed or is tried again. */
const FIRST_WAIT_MS = 15_000;
const LATER_WAIT_MS = 1000;

export type McpServersOptions = { settings: WorkerSettings; secrets: Secrets; tell(news: string): void };

/** A session's MCP servers: the hub's, and those of the repository that a person has approved. They start with a run. */
export class McpServers {
  readonly #options: McpServersOptions;
  readonly #handover = readMcpHandover();
  readonly #reaper = new Reaper();
  readonly #running = new Map<string, RunningServer>();
  /** By name, what was last put to the hub, whatever it said. */
  readonly #asked = new Map<string, string>();
  readonly #waitedFor = new WeakSet<RunningServer>();
  #isClosed = false;

  constructor(options: McpServersOptions) {
    this.#options = options;
  }

  /** In one order, whichever server answered first, so that a provider's cache holds. */
  get tools(): Tool[] {
    const all = this.#inOrder().flatMap(([, server]) => server.tools);
    const unique = new Map(
      all.filter(({ name }) => !this.#handover.off.includes(name)).map((each) => [each.name, each]),
    );
    if (unique.size > MAX_TOOLS) {
      this.#options.tell(
        `Only ${MAX_TOOLS} of ${unique.size} MCP tools are offered. Switch some off for this session.`,
      );
    }
    return [...unique.values()].slice(0, MAX_TOOLS);
  }

  get down(): string[] {
    const ended = this.#inOrder().flatMap(([name, { isDown }]) => (isDown ? name : []));
    return [...Object.keys(this.#handover.problems), ...ended];
  }

  get section(): Section {
    const speaking = this.#inOrder().filter(([, server]) => server.instructions && server.tools.length > 0);
    const text = speaking.map(([name, server]) => `From "${name}":\n${server.instructions}`).join('\n\n');
    return { name: 'mcp', title: 'What MCP servers say of their tools', text: this.#options.secrets.redact(text) };
  }

  /** Starts what should run, and waits a while for it. A server's failure is told, and fails nothing. */
  async prepare(run: Run, project: ProjectFiles): Promise<void> {
    const { settings, tell } = this.#options;
    const { servers, problems } = this.#handover;
    for (const [name, why] of Object.entries(problems)) tell(`The MCP server "${name}" is not available: ${why}`);
    for (const [name, server] of Object.entries(servers)) {
      if (this.#running.has(name)) continue;
      // In the workspace, `npx` or `python -m` would run what a confined command had left there.
      const folder = join(settings.paths.session, 'mcp');
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      await this.#start(name, server, server.cwd ? resolve(settings.paths.workspace, server.cwd) : folder);
    }
    await this.#followProject(run, project);
    await Promise.all(this.#inOrder().map(([name, server]) => this.#waitForTools(name, server, run.signal)));
  }

  /** For after a call, which may have changed what its server offers. */
  async refresh(signal: AbortSignal): Promise<void> {
    const working = [...this.#running.values()].filter(({ tools }) => tools.length > 0);
    await waitFor(Promise.all(working.map((server) => server.refresh())), LATER_WAIT_MS, signal);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#running.values()].map((server) => server.close()));
    await this.#reaper.close();
  }

  #inOrder(): [string, RunningServer][] {
    return [...this.#running].sort(([one], [other]) => (one < other ? -1 : 1));
  }

  async #waitForTools(name: string, server: RunningServer, signal: AbortSignal): Promise<void> {
    const isFirst = !this.#waitedFor.has(server);
    this.#waitedFor.add(server);
    let isDone = false;
    const listed = server.refresh().then(() => (isDone = true));
    await waitFor(listed, isFirst ? FIRST_WAIT_MS : LATER_WAIT_MS, signal);
    if (isFirst && !isDone && !signal.aborted) {
      this.#options.tell(
        `The MCP server "${name}" is slow to start. The run goes on, and gets its tools when it is up.`,
      );
    }
  }

  async #start(name: string, server: McpServer, cwd: string, beforeStart?: () => Promise<void>): Promise<void> {
    const { settings, secrets, tell } = this.#options;
    const { RunningServer } = await import('./server.ts');
    if (this.#isClosed) return;
    // A server gets only the secrets that are meant for it.
    const plain = Object.entries(secrets.commandEnvironment).filter(([each]) => !SECRET_VARIABLE_NAME.test(each));
    const environment = Object.fromEntries(plain);
    const place = { workspace: settings.paths.workspace, cwd, environment, reaper: this.#reaper };
    const running = new RunningServer({ name, server, place, tell, beforeStart });
    this.#running.set(name, running);
    void running.refresh();
  }

  async #stop(name: string): Promise<void> {
    const server = this.#running.get(name);
    this.#running.delete(name);
    this.#asked.delete(name);
    await server?.close();
  }

  async #followProject(run: Run, project: ProjectFiles): Promise<void> {
    const { tell } = this.#options;
    const wanted = wantedServers(readProjectServers(project, tell), this.#handover);
    for (const name of [...this.#asked.keys()]) if (!wanted.has(name)) await this.#stop(name);
    const admit = ([name, found]: [string, ProjectServer]): Promise<void> =>
      this.#admit(name, found, run, project).catch((error) =>
        tell(`The MCP server "${name}" of the repository was not started: ${errorMessage(error)}`),
      );
    await Promise.all([...wanted].map(admit));
  }

  async #admit(name: string, found: ProjectServer, run: Run, project: ProjectFiles): Promise<void> {
    const { secrets } = this.#options;
    const describe = (): ReturnType<typeof describeServer> => describeServer(name, found, project.root);
    const described = await describe();
    if (this.#asked.get(name) === described.fingerprint) return;
    await this.#stop(name);
    this.#asked.set(name, String(described.fingerprint));
    const server = await askAboutServer({ found, described, run, project, secrets });
    if (!server) return void this.#asked.delete(name);
    const requireUnchanged = async (): Promise<void> => {
      if ((await describe()).fingerprint === described.fingerprint) return;
      throw new Error('a file that it runs has changed since it was approved; the next message asks again');
    };
    await this.#start(name, server, resolve(found.folder, server.cwd ?? ''), requireUnchanged);
  }
}
