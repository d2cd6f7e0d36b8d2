/** A process that has not been on a processor cannot have made a file. That is how a sweep knows one for the user's. */
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { SandboxInit } from './init.ts';

const MAX_THREADS = 2000;
const PAUSE_WAIT_MS = 1000;
/** Asleep, stopped or dead. */
const AT_REST = ['S', 'T', 'Z'];

type SandboxThread = { pid: number; state: string; turns: string };

/** `null` if one ended meanwhile, there are too many, or the kernel does not say. */
function threadsUnder(init: SandboxInit): SandboxThread[] | null {
  const threads: SandboxThread[] = [];
  const pids = [init.pid];
  try {
    for (const pid of pids) {
      for (const id of readdirSync(`/proc/${pid}/task`)) {
        const read = (file: string): string => readFileSync(`/proc/${pid}/task/${id}/${file}`, 'latin1');
        // The turns first: one that begins after that shows in the state, or in the next reading.
        const turns = read('schedstat').trim();
        const stat = read('stat');
        if (turns.endsWith(' 0') || threads.length >= MAX_THREADS) return null;
        threads.push({ pid, state: stat.charAt(stat.lastIndexOf(')') + 2), turns: `${turns} ${read('schedstat')}` });
        pids.push(...read('children').split(' ').filter(Boolean).map(Number));
      }
    }
    return threads;
  } catch {
    return null;
  }
}

/** The same at two moments only if nothing in the sandbox ran between them. `null` if something may be running. */
export function restMark(init: SandboxInit): string | null {
  const threads = threadsUnder(init);
  return threads?.every(({ state }) => AT_REST.includes(state)) ? JSON.stringify(threads) : null;
}

function signalQuietly(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has just ended.
  }
}

/** Stops the sandbox's processes, and returns how to let them go on. */
export async function pauseSandbox(init: SandboxInit): Promise<() => void> {
  const stopped = new Set<number>();
  let lastMark: string | null = null;
  for (const deadline = Date.now() + PAUSE_WAIT_MS; Date.now() < deadline; await delay(2)) {
    const awake = threadsUnder(init)?.filter(({ pid, state }) => pid !== init.pid && !'TZ'.includes(state));
    const mark = awake?.length === 0 ? restMark(init) : null;
    // A process shows as stopped a moment before it leaves the processor and wakes its parent.
    if (mark !== null && mark === lastMark) break;
    lastMark = mark;
    for (const pid of new Set(awake?.map((thread) => thread.pid))) {
      stopped.add(pid);
      signalQuietly(pid, 'SIGSTOP');
    }
  }
  return () => {
    for (const pid of stopped) signalQuietly(pid, 'SIGCONT');
  };
}
