import type { InputPart } from '../../../protocol/content.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Call, SlashCommand, ToolResult } from '../../../protocol/worker-data.ts';
import type { EngineHost, Run } from '../engine/engine.ts';
import { McpServers } from '../mcp/servers.ts';
import { readInstructions } from '../prompts/instructions.ts';
import { ProjectFiles } from '../prompts/project-files.ts';
import { expandMessage, type Recipe, readRecipes } from '../prompts/recipes.ts';
import { describeSurroundings } from '../prompts/surroundings.ts';
import type { Section } from '../state/snapshot.ts';
import { askQuestionsTool } from '../tools/ask-questions.ts';
import { editTools } from '../tools/edit.ts';
import type { FactSources } from '../tools/facts.ts';
import { fetchUrlTool } from '../tools/fetch-url.ts';
import { FileLedger } from '../tools/file-ledger.ts';
import { hubTools } from '../tools/hub-tools.ts';
import { readImageTool } from '../tools/images.ts';
import { listFilesTool } from '../tools/list-files.ts';
import { processTools } from '../tools/process-tools.ts';
import { readTextTool } from '../tools/read-text.ts';
import { searchTextTool } from '../tools/search-text.ts';
import type { Tool } from '../tools/tool.ts';
import { Toolbox } from '../tools/toolbox.ts';
import { skillsSection, useSkillTool } from '../tools/use-skill.ts';

/** What these show the model of a file is on record. */
const LEDGER_TOOLS = ['read_text', 'write_file', 'str_replace_edit'];
const MAX_NOTICES = 100;
const MAX_NOTICE_BYTES = 4096;

/** All that a model works with: the worker's tools, those of MCP servers, and what the repository keeps for agents. */
export class Equipment {
  /** The MCP servers that the hub was last told are down. */
  serversDown: string[] = [];
  readonly #host: EngineHost;
  readonly #sources: FactSources;
  readonly #toolbox: Toolbox;
  readonly #ledger: FileLedger;
  readonly #mcp: McpServers;
  readonly #own: Tool[];
  readonly #told = new Set<string>();
  #ofSkills: Tool[] = [];
  /** What the model was last offered, which a call is looked up in. */
  #offered: Tool[] = [];

  constructor(host: EngineHost, sources: FactSources, more: Tool[]) {
    const { settings } = host;
    const { sandbox, processes, secrets } = sources;
    const ledger = new FileLedger(settings.persistence.enabled ? settings.paths.state : null);
    this.#host = host;
    this.#ledger = ledger;
    this.#sources = sources;
    this.#own = [
      ...processTools(processes, host.showOutput),
      readTextTool(ledger),
      listFilesTool(),
      searchTextTool(),
      ...editTools(secrets, sandbox, ledger),
      readImageTool(),
      fetchUrlTool(sandbox),
      ...more,
      ...(settings.security.confirmation ? [askQuestionsTool()] : []),
      ...(settings.hub_remote_call ? hubTools() : []),
    ];
    this.#mcp = new McpServers({ settings, secrets, tell: this.#tell });
    this.#toolbox = new Toolbox(() => this.#offered, sources);
    this.#offer();
  }

  /** Begins a run. Returns the parts of the system prompt that are read anew for each. */
  async prepare(run: Run): Promise<Section[]> {
    const project = this.#project();
    const skills = readRecipes(project, this.#tell).filter(({ isForModel }) => isForModel);
    this.#ofSkills = skills.length > 0 ? [useSkillTool(skills)] : [];
    await this.#mcp.prepare(run, project);
    this.#reportServers();
    this.#offer();
    const ofProject = [skillsSection(skills), ...readInstructions(project, this.#tell)];
    return [...describeSurroundings(this.#host.settings), this.#mcp.section, ...ofProject];
  }

  async runBatch(calls: Call[], run: Run): Promise<ToolResult[]> {
    if (calls.some(({ name }) => !LEDGER_TOOLS.includes(name))) this.#ledger.mayGlance();
    const results = await this.#toolbox.runBatch(calls, run);
    await this.#mcp.refresh(run.signal);
    this.#reportServers();
    this.#offer();
    return results;
  }

  commands(): SlashCommand[] {
    const offered = this.#recipes().filter(({ isForPeople }) => isForPeople);
    return offered.map(({ name, description, hint }) => ({
      name,
      description: clipBytes(description, 200),
      hint: hint || undefined,
    }));
  }

  /** A message with its leading `/name` written out. */
  expand(content: InputPart[]): InputPart[] {
    const at = content.findIndex(({ type, modality }) => type === 'text' && modality === 'text');
    const part = content[at];
    const raw = part && expandMessage(part.raw, () => this.#recipes());
    return part && raw ? content.with(at, { ...part, raw }) : content;
  }

  close(): Promise<void> {
    return this.#mcp.close();
  }

  #project(): ProjectFiles {
    return new ProjectFiles(this.#sources.sandbox.policy());
  }

  /** Outside a run, where a failure would end the worker. The run then meets the same one, and reports it. */
  #recipes(): Recipe[] {
    try {
      return readRecipes(this.#project(), () => {});
    } catch {
      return [];
    }
  }

  #reportServers(): void {
    const { down } = this.#mcp;
    if (Bun.deepEquals(down, this.serversDown)) return;
    this.serversDown = down;
    this.#host.statusChanged();
  }

  #offer(): void {
    this.#offered = [...this.#own, ...this.#ofSkills, ...this.#mcp.tools];
    this.#host.conversation.state.tools = this.#toolbox.definitions();
  }

  /** Says each thing once. */
  readonly #tell = (news: string): void => {
    if (this.#told.has(news) || this.#told.size >= MAX_NOTICES || this.#host.stopping.aborted) return;
    this.#told.add(news);
    const message = clipBytes(this.#sources.secrets.redact(news), MAX_NOTICE_BYTES);
    this.#host.emit('model_notice', { kind: 'tools', message });
  };
}
