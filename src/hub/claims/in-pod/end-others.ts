/** Before the last look, so that nothing writes between it and the pod's end. */
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { POD_FLAG } from '../../../../protocol/kubernetes.ts';
import { LOCK_POLL_MS } from './layout.ts';

const TERM_GRACE_MS = 2000;
const KILL_WAIT_MS = 10_000;
const WORKER_START = ['simplex-hub', 'worker', POD_FLAG, 'start', ''].join('\0');

/** The containers of a pod share their processes. A sidecar's have other mounts, and a process that has ended has none. */
function isInThisContainer(pid: number): boolean {
  return readlinkSync(`/proc/${pid}/ns/mnt`) === readlinkSync('/proc/self/ns/mnt');
}

/** All but the worker and this process. */
function others(): number[] {
  const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
  return pids.filter((pid) => {
    try {
      if (pid === process.pid || !isInThisContainer(pid)) return false;
      return !readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(WORKER_START);
    } catch {
      return false;
    }
  });
}

function signal(pids: number[], name: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // It has ended by itself.
    }
  }
}

/** Ends background commands, terminals and another agent. Each may first save what it holds. */
export async function endOthers(): Promise<void> {
  const killAt = Date.now() + TERM_GRACE_MS;
  signal(others(), 'SIGTERM');
  for (let left = others(); left.length > 0; left = others()) {
    if (Date.now() > killAt + KILL_WAIT_MS) throw new Error(`process ${left[0]} does not end, and may still write`);
    if (Date.now() > killAt) signal(left, 'SIGKILL');
    await Bun.sleep(LOCK_POLL_MS);
  }
}
