import { asObject, asString, type JsonObject } from '../../../protocol/json.ts';
import type { McpServer } from '../../../protocol/mcp.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { unlessAborted } from '../processes/wait-for.ts';
import { redactorOfServer } from '../settings/mcp-handover.ts';
import { REDACTED } from '../settings/secrets.ts';
import type { Tool, ToolOutput } from '../tools/tool.ts';
import { McpConnection, type ServerPlace, SessionExpired } from './connection.ts';
import { definitionOf, type McpToolDefinition } from './definitions.ts';
import { outputOf } from './results.ts';

const MAX_INSTRUCTION_BYTES = 4096;

export type ServerOptions = {
  name: string;
  server: McpServer;
  place: ServerPlace;
  tell(news: string): void;
  /** Rejects if it must not start, or start again. */
  beforeStart?: () => Promise<void>;
};

/** A server across its deaths. Its tools stay on offer, and the next call starts it again. */
export class RunningServer {
  tools: Tool[] = [];
  instructions = '';
  readonly #options: ServerOptions;
  readonly #redact: (text: string) => string;
  #current: { connection: McpConnection; opened: Promise<void> } | undefined;
  #listing: Promise<void> | undefined;
  #isListStale = true;
  #isClosed = false;
  #hasFailedToList = false;

  constructor(options: ServerOptions) {
    this.#options = options;
    this.#redact = redactorOfServer(options.server, REDACTED);
  }

  get isDown(): boolean {
    return this.#hasFailedToList || Boolean(this.#current?.connection.lost);
  }

  /** Brings `tools` up to date, if they may have changed. It never rejects. */
  refresh(): Promise<void> {
    if (this.#isListStale) this.#listing ??= this.#list().finally(() => (this.#listing = undefined));
    return this.#listing ?? Promise.resolve();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#current?.connection.close('it was stopped');
  }

  async #connected(): Promise<McpConnection> {
    if (!this.#current || this.#current.connection.lost) await this.#options.beforeStart?.();
    if (this.#isClosed) throw new Error('it was stopped');
    if (!this.#current || this.#current.connection.lost) {
      const { server, place } = this.#options;
      const connection = new McpConnection(server, place, () => {
        this.#isListStale = true;
      });
      this.#isListStale = true;
      this.#current = { connection, opened: connection.open() };
    }
    const { connection, opened } = this.#current;
    await opened;
    return connection;
  }

  async #list(): Promise<void> {
    const { name, tell } = this.#options;
    try {
      const connection = await this.#connected();
      this.#isListStale = false;
      const listed = await connection.listTools();
      this.instructions = clipBytes(this.#redact(connection.instructions), MAX_INSTRUCTION_BYTES);
      this.tools = listed.flatMap((each) => this.#toolOf(each) ?? []);
      this.#hasFailedToList = false;
    } catch (error) {
      this.#hasFailedToList = true;
      this.#isListStale = true;
      if (!this.#isClosed) tell(`The MCP server "${name}" is not available: ${this.#redact(errorMessage(error))}`);
    }
  }

  #toolOf(listed: unknown): Tool | null {
    const { name: server, tell } = this.#options;
    let definition: McpToolDefinition;
    try {
      definition = definitionOf(server, listed);
    } catch (error) {
      tell(`The tool "${asString(asObject(listed).name)}" of "${server}" is left out: ${errorMessage(error)}`);
      return null;
    }
    const { name, description, parameters, ownName, isReadOnly } = definition;
    const type = isReadOnly ? 'read_only' : 'serial_write';
    const run = (input: JsonObject, signal: AbortSignal): Promise<ToolOutput> => this.#call(ownName, input, signal);
    return {
      name,
      description,
      parameters: () => parameters,
      settle: (input) => ({ arguments: input, type, run: ({ signal }) => run(input, signal) }),
    };
  }

  async #call(tool: string, input: JsonObject, signal: AbortSignal): Promise<ToolOutput> {
    const attempt = async (): ReturnType<McpConnection['call']> =>
      (await unlessAborted(this.#connected(), signal)).call(tool, input, signal);
    const result = await attempt()
      .catch((error) => (error instanceof SessionExpired ? attempt() : Promise.reject(error)))
      .catch((error) => {
        throw new Error(`the MCP server "${this.#options.name}" failed: ${this.#redact(errorMessage(error))}`);
      });
    return outputOf(result, this.#redact);
  }
}
