/** An agent's own files, which are only ever read. One that cannot be is the agent's to complain about. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { asObject, asString, type JsonObject } from '../../protocol/json.ts';
import { readTextFile } from '../system/files.ts';
import type { Variables } from './profile.ts';

const MAX_FILE_BYTES = 64 * 1024 * 1024;

export function atHome({ HOME }: Variables, path: string): string {
  return join(HOME || homedir(), path);
}

/** JSON with comments, or TOML. */
export function readAgentFile(path: string): JsonObject {
  try {
    const text = readTextFile(path, MAX_FILE_BYTES) ?? '';
    return asObject(path.endsWith('.toml') ? Bun.TOML.parse(text) : parse(text));
  } catch {
    return {};
  }
}

export function namesMatching(environment: Variables, pattern: RegExp): string[] {
  return Object.keys(environment).filter((name) => pattern.test(name));
}

/** Of a table of MCP servers, those that are reached by HTTP. */
export function serverAddresses(servers: unknown): string[] {
  return Object.values(asObject(servers)).map((server) => asString(asObject(server).url ?? asObject(server).httpUrl));
}
