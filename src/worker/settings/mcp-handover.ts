import { parseJson } from '../../../protocol/json.ts';
import { MCP_VARIABLE, type McpHandover, type McpServer, mcpHandoverSchema } from '../../../protocol/mcp.ts';
import { secretsInAddress, secretsInWords } from '../../../protocol/secret-text.ts';

const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie|session|(^|[_-])(pat|pass|dsn)$/i;
/** Long, unbroken, and with both letters and digits: nothing that a person would write. */
const OPAQUE = /^(?=.*\d)(?=.*[a-z])\w[\w+=.~-]{19,}$/i;

/** A short value needs a name that leaves no doubt, as AUTH_MODE or SESSION_TIMEOUT would. */
const SURE_NAME =
  /(key|token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|(^|[_-])(pat|pass|pin|pwd))$/i;
const SCHEME = /^(Bearer|Basic|Token) +/i;
const MIN_SHORT_LENGTH = 4;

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
    const value = given.replace(SCHEME, '');
    return isSecretValue(name, value) ? [value] : secretsInWords([value]);
  });
  return [...named, ...secretsInWords(args), ...secretsInAddress(url ?? '')];
}

/**
 * Hides also those of a server's secrets that are too short to be looked for in every text. It is for what that
 * server says, and takes them only as whole words.
 */
export function redactorOfServer(server: McpServer, standIn: string): (text: string) => string {
  const isSure = ([name]: [string, string]): boolean => SURE_NAME.test(name);
  const named = Object.entries({ ...server.env, ...server.headers });
  const parameters = [server.url ?? '', ...server.args, ...Object.values(server.env)].flatMap((word) => [
    ...(URL.parse(word)?.searchParams ?? []),
  ]);
  const sure = [...named, ...parameters].filter(isSure).map(([, value]) => value.replace(SCHEME, ''));
  const doubtful = [...named, ...parameters].map(([, value]) => value);
  const values = [...sure, ...secretsOfServer(server).filter((value) => !doubtful.includes(value))].filter(
    (value) => value.length >= MIN_SHORT_LENGTH && !/^(true|false|none|null|\/.*)$/i.test(value),
  );
  if (values.length === 0) return (text) => text;
  // A result is often JSON, where a quote has a backslash and a line ends in a letter.
  const forms = values
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  const words = new RegExp(`(?<=^|\\W|\\\\[nrt])(${forms.map(RegExp.escape).join('|')})(?!\\w)`, 'g');
  return (text) => text.replace(words, standIn);
}
