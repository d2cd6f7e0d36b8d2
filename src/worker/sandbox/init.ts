/** The first process of a sandbox. It outlasts all the others, and they end with it. */
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { PF_EXITING, processStartTime } from '../../system/process-identity.ts';

const KILL_WAIT_MS = 2000;

export type SandboxInit = { pid: number; startTime: string | null };

/** `null` if it has just ended, or the kernel has no such file. */
function readOwn({ pid }: SandboxInit, file: string): string | null {
  try {
    return readFileSync(`/proc/${pid}/task/${pid}/${file}`, 'latin1');
  } catch {
    return null;
  }
}

/** `emptying` is the moment between the end of the last other process and its own. */
export function sandboxLife(init: SandboxInit | null | undefined): 'running' | 'emptying' | 'over' {
  if (!init?.startTime || processStartTime(init.pid) !== init.startTime) return 'over';
  const children = readOwn(init, 'children');
  if (children) return 'running';
  // Taking its mounts down is slow, and by then nothing runs in there any more.
  const stat = readOwn(init, 'stat') ?? '';
  const flags = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[6]);
  return children === '' && flags & PF_EXITING ? 'over' : 'emptying';
}

export async function killSandbox(init: SandboxInit | null | undefined): Promise<void> {
  for (const deadline = Date.now() + KILL_WAIT_MS; Date.now() < deadline; await delay(2)) {
    if (!init || sandboxLife(init) === 'over') return;
    try {
      process.kill(init.pid, 'SIGKILL');
    } catch {
      // It has just ended.
    }
  }
}
