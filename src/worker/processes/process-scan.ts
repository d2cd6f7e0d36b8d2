import { readdirSync, readFileSync } from 'node:fs';
import { PF_EXITING } from '../../system/process-identity.ts';

/** Start times tell a process from a later one with its number. */
export type FoundProcess = { pid: number; identity: string };

type Listed = FoundProcess & { parent: number; group: number; session: number; startedAt: number };

/** Empty for a process that has just ended or is another user's. */
function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

function describe(pid: number): Listed[] {
  const stat = readProc(pid, 'stat');
  // The second field is the program's name, which may itself hold spaces and parentheses.
  const [state, parent, group, session, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!state || state === 'Z' || state === 'X') return [];
  // A sandbox's first process spends a while exiting, after its command has been reported.
  if (Number(rest[2]) & PF_EXITING && stat.includes('(bwrap)')) return [];
  const startedAt = Number(rest[15]);
  const family = { parent: Number(parent), group: Number(group), session: Number(session) };
  return [{ pid, identity: `${pid}@${startedAt}`, startedAt, ...family }];
}

/**
 * On Linux, the living processes that are in a group or session of `leaders`, have `mark` in their environment, are
 * among `known`, or descend from any of these.
 */
export function scanProcesses(wanted: { leaders: number[]; mark: string; known?: FoundProcess[] }): FoundProcess[] {
  const workerStart = describe(process.pid)[0]?.startedAt ?? 0;
  const candidates = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => describe(Number(name)))
    .filter(({ startedAt }) => startedAt >= workerStart);
  const leaders = new Set(wanted.leaders);
  const known = new Set(wanted.known?.map(({ identity }) => identity));
  const belongs = ({ pid, identity, group, session }: Listed): boolean =>
    leaders.has(group) || leaders.has(session) || known.has(identity) || readProc(pid, 'environ').includes(wanted.mark);

  const children = Map.groupBy(candidates, ({ parent }) => parent);
  const found = new Set(candidates.filter(belongs));
  for (const { pid } of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}
