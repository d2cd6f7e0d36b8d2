/** Says what a session's agent waits for, which in a cluster or behind `limits.maxWorkers` may take minutes. */
import { setTimeout } from 'node:timers/promises';
import type { Session } from '../../../protocol/session.ts';
import type { HubClient } from '../../../router/client/core.ts';
import { inert } from '../common/entry-text.ts';
import { printNote } from '../common/output.ts';
import { untilSession } from './queue.ts';

const SAY_STARTING_MS = 5000;

/** `null` unless more than an ordinary start is in its way. */
export function obstacleLine({ waitingForWorker, process }: Session): string | null {
  if (waitingForWorker) {
    const { position, limit } = waitingForWorker;
    return `waiting for a free agent, as number ${position} in line: the hub runs ${limit} at a time (limits.maxWorkers)`;
  }
  return process?.pod && process.error && process.exitedAt === null
    ? inert(`waiting for the cluster, as ${process.error}`)
    : null;
}

async function tell(client: HubClient, id: string, signal: AbortSignal): Promise<void> {
  const lineOf = (session: Session): string => obstacleLine(session) ?? 'waiting for the agent to start';
  // A cluster words one trouble in several ways as it retries.
  const kindOf = (session: Session): string => lineOf(session).split(':')[0] ?? '';
  const told = new Set<string>();
  await setTimeout(SAY_STARTING_MS, null, { signal });
  let session = await client.session.get.query({ id });
  while (session.status === 'starting' && !signal.aborted) {
    printNote(`simplex-hub: ${lineOf(session)}`);
    told.add(kindOf(session));
    session = await untilSession(client, id, (now) => now.status !== 'starting' || !told.has(kindOf(now)), signal);
  }
}

/** Until it is disposed of. A note that cannot be had is no failure. */
export function noteSlowStart(client: HubClient, id: string): Disposable {
  const done = new AbortController();
  tell(client, id, done.signal).catch(() => {});
  return { [Symbol.dispose]: () => done.abort() };
}
