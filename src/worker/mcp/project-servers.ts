/** The servers that a repository's `.mcp.json` names. */

import { join, relative, resolve } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import {
  MAX_MCP_SERVERS,
  MCP_SERVER_TOOL,
  type McpHandover,
  type McpServer,
  mcpServerNameSchema,
  sharedMcpServerSchema,
  withVariables,
} from '../../../protocol/mcp.ts';
import { HIDDEN_VALUE } from '../../../protocol/secret-text.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { liesWithin } from '../../system/lies-within.ts';
import { realPath } from '../../system/real-path.ts';
import type { Run } from '../engine/engine.ts';
import type { ProjectFiles } from '../prompts/project-files.ts';
import { entryAt } from '../sandbox/policy/paths.ts';
import { isSecretValue, secretsOfServer } from '../settings/mcp-handover.ts';
import type { Secrets } from '../settings/secrets.ts';
import { readRegularFile } from '../tools/files.ts';
import { check } from '../wire/inputs.ts';

const FILE_NAME = '.mcp.json';

/** `folder` holds the file. */
export type ProjectServer = { server: McpServer; folder: string };

const fileSchema = z.object({ mcpServers: z.record(mcpServerNameSchema, z.unknown()) });

function entriesIn(text: string): [string, unknown][] {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const cause = printParseErrorCode(error.error)
      .replace(/(?<=.)[A-Z]/g, ' $&')
      .toLowerCase();
    throw new Error(`line ${text.slice(0, error.offset).split('\n').length}: ${cause}`);
  }
  if (Object.keys(asObject(value)).length === 0 && (value === undefined || !Array.isArray(value))) return [];
  const [first] = Object.keys(asObject(value));
  if (first && !('mcpServers' in asObject(value))) {
    throw new Error(`its servers belong under "mcpServers", and it has only keys such as ${JSON.stringify(first)}`);
  }
  const entries = Object.entries(check(fileSchema, value).mcpServers);
  if (entries.length > MAX_MCP_SERVERS) throw new Error(`it has more than ${MAX_MCP_SERVERS} servers`);
  return entries;
}

/** A file nearer to the workspace wins. One server's mistake leaves the others. */
export function readProjectServers(project: ProjectFiles, tell: (news: string) => void): Map<string, ProjectServer> {
  const found = new Map<string, ProjectServer>();
  for (const folder of project.folders) {
    const path = join(folder, FILE_NAME);
    try {
      for (const [name, given] of entriesIn(project.read(path) ?? '')) {
        try {
          found.set(name, { server: check(sharedMcpServerSchema, given), folder });
        } catch (error) {
          tell(`${path}: the server "${name}" is left out: ${errorMessage(error)}`);
        }
      }
    } catch (error) {
      tell(`${path} is not used: ${errorMessage(error)}`);
    }
  }
  return found;
}

/** A name is no proof of a secret, so what could make a program load or run something is shown all the same. */
export function shownValue(name: string, value: string): string {
  const isOpaque = /^((Bearer|Basic|Token) )?[\w+=.~-]{8,}$/.test(value) && !/\.[a-z]{1,4}$/.test(value);
  return isOpaque && isSecretValue(name, value) ? HIDDEN_VALUE : value;
}

function withoutSecrets(record: Record<string, string>): JsonObject | undefined {
  const entries = Object.entries(record).map(([name, value]) => [name, shownValue(name, value)]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/**
 * What a person approves. Its fingerprint covers the hidden values, and each file of the repository that the command
 * names, since an agent may have changed that script unseen.
 */
export async function describeServer(
  name: string,
  { server, folder }: ProjectServer,
  root: string,
): Promise<JsonObject> {
  const { command, args, env, cwd, url, headers } = server;
  const hasher = new Bun.CryptoHasher('sha256').update(JSON.stringify([command, args, env, cwd, url, headers]));
  const inFolder = (word: string): string =>
    word.replace(/^\$\{(workspaceFolder|CLAUDE_PROJECT_DIR)(:-[^}]*)?\}/, folder);
  for (const word of command ? [command, ...args] : []) {
    const real = word.length < 1024 ? realPath(resolve(folder, inFolder(cwd ?? ''), inFolder(word))) : '';
    if (!liesWithin(root, real) || !entryAt(real)?.isFile()) continue;
    hasher.update(word).update(await readRegularFile({ given: word, real }));
  }
  const way = command
    ? { command: [command, ...args], env: withoutSecrets(env), cwd }
    : { url, headers: withoutSecrets(headers) };
  const file = relative(root, join(folder, FILE_NAME));
  return { server: name, ...way, file, fingerprint: hasher.digest('hex').slice(0, 32) };
}

/** Without those that are switched off, or whose names the hub's own servers have. */
export function wantedServers(
  named: Map<string, ProjectServer>,
  { servers, off, problems }: McpHandover,
): Map<string, ProjectServer> {
  const taken = [...Object.keys({ ...servers, ...problems }), ...off];
  return new Map([...named].filter(([name, { server }]) => !server.disabled && !taken.includes(name)));
}

type ServerQuestion = {
  found: ProjectServer;
  described: JsonObject;
  run: Run;
  project: ProjectFiles;
  secrets: Secrets;
};

/** The approved server with its variables filled in, or `null` if the question was taken back. A denial is thrown. */
export async function askAboutServer({
  found,
  described,
  run,
  project,
  secrets,
}: ServerQuestion): Promise<McpServer | null> {
  const folders = { workspaceFolder: found.folder, CLAUDE_PROJECT_DIR: found.folder };
  const variables: Record<string, string | undefined> = { ...secrets.commandEnvironment, ...folders };
  const server = withVariables(found.server, (variable) => variables[variable]);
  const call = { id: `mcp-${crypto.randomUUID()}`, name: MCP_SERVER_TOOL, arguments: described };
  const facts = { workspace: project.workspace, confinable: false, paths: [], incomplete: false, routine: false };
  const verdict = await run.confirm(call, undefined, facts);
  if (verdict.decision === 'cancelled') return null;
  if (verdict.decision === 'denied') throw new Error(`it was denied: ${verdict.reason}`);
  secrets.alsoHide(secretsOfServer(server));
  return server;
}
