/** MCP servers as people configure them, and as the hub hands them to a worker. */
import { z } from 'zod';

export { MCP_SERVER_TOOL } from './tool-names.ts';

export const MAX_MCP_SERVERS = 32;
/** Holds the JSON of an `McpHandover`. It has secrets, so it is in no file, and no command inherits it. */
export const MCP_VARIABLE = 'SIMPLEX_HUB_MCP';

const text = z.string().refine((value) => !value.includes('\0'), 'must not hold a NUL character');
/** People write a port or a switch without quotes. */
const values = z.record(text, z.union([text, z.number().transform(String), z.boolean().transform(String)]));

export const mcpServerNameSchema = z.string().regex(/^[\w .@/-]{1,64}$/, 'must be a short name, such as github');

const serverShape = {
  type: z.enum(['stdio', 'http', 'streamable-http', 'sse']).optional(),
  command: text.min(1).optional(),
  args: z.array(text).default([]),
  env: values.default({}),
  cwd: text.optional(),
  url: text.regex(/^(https?:\/\/|\$\{)/, 'must be an http:// or https:// URL').optional(),
  headers: values.default({}),
  /** How long a call may be silent. */
  timeoutMs: z.int().min(100).max(3_600_000).default(120_000),
  disabled: z.boolean().default(false),
};
const hasOneWay = z.refine<{ command?: string; url?: string }>(
  ({ command, url }) => (command === undefined) !== (url === undefined),
  'needs either a command or a url',
);

export const mcpServerSchema = z.strictObject(serverShape).check(hasOneWay);
/** A file that other programs read too may have keys of theirs. */
export const sharedMcpServerSchema = z.object(serverShape).check(hasOneWay);
export type McpServer = z.output<typeof mcpServerSchema>;

export const mcpServersSchema = z
  .record(mcpServerNameSchema, mcpServerSchema)
  .refine((servers) => Object.keys(servers).length <= MAX_MCP_SERVERS, `must have at most ${MAX_MCP_SERVERS} servers`);

export const mcpHandoverSchema = z.object({
  /** With their variables filled in, and without those that are switched off. */
  servers: mcpServersSchema.default({}),
  /** Names of servers and of tools that the session does without. */
  off: z.array(z.string()).default([]),
  /** Why a server is missing, by its name. */
  problems: z.record(z.string(), z.string()).default({}),
});
export type McpHandover = z.output<typeof mcpHandoverSchema>;

/** Fills in `${NAME}` and `${NAME:-fallback}`. Throws for a variable that has neither value nor fallback. */
export function withVariables(server: McpServer, lookUp: (name: string) => string | undefined): McpServer {
  const fill = (given: string): string =>
    given.replace(/\$\{(\w+)(?::-([^}]*))?\}?/g, (whole, name: string, fallback: string | undefined) => {
      if (!whole.endsWith('}')) return whole;
      const value = lookUp(name) || fallback;
      if (value === undefined) throw new Error(`it needs the variable ${name}, which is not set`);
      return value;
    });
  const fillAll = (record: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, fill(value)]));
  const { command, args, env, cwd, url, headers } = server;
  const filled = {
    ...server,
    command: command && fill(command),
    args: args.map(fill),
    env: fillAll(env),
    cwd: cwd && fill(cwd),
    url: url && fill(url),
    headers: fillAll(headers),
  };
  if (filled.command === '') throw new Error('its command is empty');
  if (url && !/^https?:$/.test(URL.parse(filled.url ?? '')?.protocol ?? '')) throw new Error('its url is no HTTP URL');
  return filled;
}
