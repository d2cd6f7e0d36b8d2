import { parseJson } from '../../../protocol/json.ts';
import { MCP_VARIABLE, type McpHandover, type McpServer, mcpHandoverSchema } from '../../../protocol/mcp.ts';
import { secretsInAddress, secretsInWords } from '../../../protocol/secret-text.ts';

const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie|session|(^|[_-])(pat|pass|dsn)$/i;
/** Long, unbroken, and with both letters and digits: nothing that a person would write. */
const OPAQUE = /^(?=.*\d)(?=.*[a-z])\w[\w+=.~-]{19,}$/i;

/** What the hub says of MCP. Without a hub that does, there are no servers. */
export function readMcpHandover(environment: Record<string, string | undefined> = process.env): McpHandover {
  const { data } = mcpHandoverSchema.safeParse(parseJson(environment[MCP_VARIABLE] || '{}'));
  if (!data) throw new Error(`${MCP_VARIABLE} must be a JSON object whose "servers" are like the setting mcpServers`);
  return data;
}

export function isSecretValue(name: string, value: string): boolean {
  return (SECRET_NAME.test(name) && !value.startsWith('/')) || OPAQUE.test(value);
}

/** The values that must appear in no result, notice or log. */
export function secretsOfServer({ args, env, url, headers }: McpServer): string[] {
  const named = Object.entries({ ...env, ...headers }).flatMap(([name, given]) => {
    const value = given.replace(/^(Bearer|Basic|Token) +/i, '');
    return isSecretValue(name, value) ? [value] : secretsInWords([value]);
  });
  return [...named, ...secretsInWords(args), ...secretsInAddress(url ?? '')];
}
