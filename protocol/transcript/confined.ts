/** What a row says about the sandbox: how a call ran, what was refused, and the connections that were asked for. */
import type { CallAccess } from '../confinement.ts';
import { asObject, asString } from '../json.ts';
import { parseToolText } from '../tool-text.ts';
import { toolNamed } from '../tools.ts';
import type { Call } from '../worker-data.ts';
import type { ToolRow } from './rows.ts';

/** A launch has one record, whose fields come before its output. */
const FIELDS_CHARS = 16_000;
/** The worker's hint to its model. What stands between these sentences is news for a person too. */
const REFUSAL_HINT = /^This ran confined\. (.*) If that stopped it, /;
const ADVICE_TO_MODEL = / If the task needs that, say so, .*$/;

export const ACCESS_WORDS: Record<CallAccess, string> = { confined: 'confined', full: 'with full access' };

export type AskedConnection = { destination: string; privateAddress: string; command: string };

/** `null` for any call but a confined command's question about a host. */
export function connectionOf(call: Call): AskedConnection | null {
  const { host, port, private_address, command } = asObject(call.arguments);
  if (toolNamed(call.name)?.kind !== 'network' || typeof host !== 'string' || typeof port !== 'number') return null;
  return {
    destination: `${host.includes(':') ? `[${host}]` : host}:${port}`,
    privateAddress: asString(private_address),
    command: asString(command),
  };
}

/** Such a row is a decision and no call: no model proposed it, and it has no result. */
export function isConnectionRow(row: ToolRow): boolean {
  return !row.proposed && !row.result && connectionOf(row.call) !== null;
}

/** How the call ran, or was let run. `null` if it was not, or if nobody had to decide. */
export function accessOfRow(row: ToolRow): CallAccess | null {
  const { result } = row;
  const reported = result?.extras.access;
  if (reported === 'confined' || reported === 'full') return reported;
  const verdict = row.confirmations.at(-1)?.verdict;
  const neverRan = result?.skipped || result?.error?.stage === 'security_check';
  if (verdict?.decision !== 'approved' || neverRan || isConnectionRow(row)) return null;
  return verdict.access ?? 'full';
}

/** What the sandbox refused or undid, and what it may have, in the worker's words. */
export function sandboxRefusals({ call, result }: ToolRow): string[] {
  const kind = toolNamed(call.name)?.kind;
  // Another agent's result is plain output, which could imitate these fields.
  const isLaunch = kind === 'command' && result?.extras.access === 'confined';
  if (!result || !(isLaunch || kind === 'process' || kind === 'input')) return [];
  return (parseToolText(result.text.slice(0, FIELDS_CHARS)) ?? [])
    .flatMap(({ fields }) => [fields.sandbox?.replace(ADVICE_TO_MODEL, ''), REFUSAL_HINT.exec(fields.hint ?? '')?.[1]])
    .filter((text) => text !== undefined);
}
