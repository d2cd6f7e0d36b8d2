/** One connection to one server. This is the only way to the SDK, which loads with the first server. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  type CallToolResult,
  Client,
  type FetchLike,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { JsonObject } from '../../../protocol/json.ts';
import type { McpServer } from '../../../protocol/mcp.ts';
import { clipBytes, errorMessage } from '../../../protocol/text.ts';
import { VERSION } from '../../../protocol/version.ts';
import type { Reaper } from '../processes/reaper.ts';
import type { Environment } from '../settings/secrets.ts';
import { FloodMeter } from './flood-meter.ts';
import { ProcessTransport } from './process-transport.ts';

/** A first `npx` or `uvx` downloads its server. */
const START_TIMEOUT_MS = 120_000;
const MAX_CALL_MS = 3_600_000;
const PING_TIMEOUT_MS = 3000;
const MAX_PAGES = 50;
const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;
const MAX_ERROR_BYTES = 4096;
const CLOSED = 'the connection was closed';

/** Looser than the SDK's, for which one malformed tool spoils the whole list. */
const toolPageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export type ServerPlace = {
  workspace: string;
  /** Where a command runs, unless it names a folder itself. */
  cwd: string;
  environment: Environment;
  reaper: Reaper;
};

/** The server has forgotten the session, as after its restart, so the request was not carried out. */
export class SessionExpired extends Error {}

export class McpConnection {
  /** Why it can no longer be used. */
  lost: string | null = null;
  readonly #server: McpServer;
  readonly #place: ServerPlace;
  readonly #client: Client;
  readonly #transport: Transport;

  constructor(server: McpServer, place: ServerPlace, onToolsChanged: () => void) {
    const { command, args, env, url = '', headers, type } = server;
    const isStreamable = !command && type !== 'sse';
    this.#server = server;
    this.#place = place;
    this.#client = new Client(
      { name: 'simplex-hub', version: VERSION },
      // Some programs exit at a request that comes before `initialize`, so only an address is probed.
      { capabilities: { roots: {} }, versionNegotiation: { mode: isStreamable ? 'auto' : 'legacy' } },
    );
    this.#client.setRequestHandler('roots/list', () => ({ roots: [{ uri: pathToFileURL(place.workspace).href }] }));
    this.#client.setNotificationHandler('notifications/tools/list_changed', onToolsChanged);
    this.#client.onclose = () => {
      this.lost ??= CLOSED;
    };
    if (command) {
      const { cwd, environment, reaper } = place;
      const process = { command, args, cwd, env: { ...environment, ...env }, reaper };
      this.#transport = new ProcessTransport(process, (why) => (this.lost ??= why));
    } else {
      const Http = isStreamable ? StreamableHTTPClientTransport : SSEClientTransport;
      this.#transport = new Http(new URL(url), { requestInit: { headers }, fetch: this.#meteredFetch() });
    }
  }

  get instructions(): string {
    return this.#client.getInstructions() ?? '';
  }

  async open(): Promise<void> {
    try {
      await this.#client.connect(this.#transport, { timeout: START_TIMEOUT_MS });
    } catch (error) {
      const failure = new Error(this.#startAdvice(error) + this.#failure(error, START_TIMEOUT_MS).message);
      await this.close(failure.message);
      throw failure;
    }
  }

  async listTools(): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const tools: unknown[][] = [];
    const { timeoutMs: timeout } = this.#server;
    let cursor: string | null | undefined;
    do {
      const request = { method: 'tools/list', params: cursor ? { cursor } : {} };
      const page = await this.#client.request(request, toolPageSchema, { timeout }).catch((error) => {
        throw this.#failure(error, timeout);
      });
      tools.push(page.tools);
      cursor = page.nextCursor;
    } while (cursor && tools.length < MAX_PAGES);
    return tools.flat();
  }

  async call(name: string, input: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const { timeoutMs: timeout } = this.#server;
    // Asking for progress is what lets a long call keep itself alive.
    const patience = { timeout, onprogress() {}, resetTimeoutOnProgress: true, maxTotalTimeout: MAX_CALL_MS };
    // With no output schema, no pattern of the server's is run on its own text.
    const toolDefinition = { name, inputSchema: { type: 'object' as const } };
    try {
      return await this.#client.callTool({ name, arguments: input }, { ...patience, signal, toolDefinition });
    } catch (error) {
      if (signal.aborted) throw new Error('the server was told to stop, but may have done some of it');
      const failure = this.#failure(error, timeout);
      if (this.#isExpired(error)) {
        await this.close(failure.message);
        throw new SessionExpired(failure.message);
      }
      if (isTimeout(error)) await this.#closeIfDeaf();
      throw failure;
    }
  }

  async close(why: string): Promise<void> {
    this.lost ??= why;
    await this.#client.close().catch(() => {});
    await this.#transport.close().catch(() => {});
  }

  /** The protocol says 404, and many servers say 400. */
  #isExpired(error: unknown): boolean {
    const isRefused = error instanceof SdkHttpError && (error.status === 404 || error.status === 400);
    return isRefused && this.#transport.sessionId !== undefined;
  }

  /** One that is stuck as a whole would otherwise cost every later call too. */
  async #closeIfDeaf(): Promise<void> {
    const isDeaf = await this.#client.ping({ timeout: PING_TIMEOUT_MS }).then(() => false, isTimeout);
    if (isDeaf) await this.close('it stopped answering');
  }

  #failure(error: unknown, timeoutMs: number): Error {
    if (isTimeout(error) && !this.lost) return new Error(`it did not answer within ${timeoutMs / 1000} s`);
    const advice = this.#server.url && isUnauthorised(error) ? 'it refused access; check its headers. ' : '';
    // The SDK closes the connection after a refusal, which is then the news.
    const isRefused = error instanceof SdkHttpError && this.lost === CLOSED;
    const why = isRefused ? `it answered HTTP ${error.status}: ${error.message}` : (this.lost ?? errorMessage(error));
    return new Error(advice + clipBytes(why, MAX_ERROR_BYTES));
  }

  #startAdvice(error: unknown): string {
    const { url, cwd, args } = this.#server;
    if (url) return isUnauthorised(error) || isTimeout(error) ? '' : 'check its url and type, and that it runs. ';
    const { cwd: folder, workspace } = this.#place;
    const isOnlyInWorkspace = (word: string): boolean =>
      !word.startsWith('-') && existsSync(resolve(workspace, word)) && !existsSync(resolve(folder, word));
    const astray = cwd === undefined && args.find(isOnlyInWorkspace);
    return astray ? `it does not run in the workspace, so write "\${workspaceFolder}/${astray}". ` : '';
  }

  #meteredFetch(): FetchLike {
    const meter = new FloodMeter();
    return async (url, init) => {
      const response = await fetch(url, { ...init, timeout: false } as RequestInit);
      const isStream = response.headers.get('content-type')?.includes('text/event-stream');
      let bytes = 0;
      const metered = new TransformStream<Uint8Array, Uint8Array>({
        transform: (chunk, output) => {
          try {
            bytes += chunk.length;
            if (bytes > MAX_RESPONSE_BYTES) throw new Error('it sent far too much, and was cut off');
            if (isStream) meter.count(chunk);
            output.enqueue(chunk);
          } catch (error) {
            void this.close(errorMessage(error));
            output.error(error);
          }
        },
      });
      return response.body ? new Response(response.body.pipeThrough(metered), response) : response;
    };
  }
}

function isUnauthorised(error: unknown): boolean {
  return /\b40[13]\b|unauthorized/i.test(`${errorMessage(error)} ${(error as SdkHttpError).status}`);
}

function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
}
