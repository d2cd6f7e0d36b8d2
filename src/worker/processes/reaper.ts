import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { type FoundProcess, scanProcesses } from './process-scan.ts';

const TERM_GRACE_MS = 1000;
const KILL_WAIT_MS = 500;
const END_POLL_MS = 25;
const SWEEP_MS = 1000;
const MARK_VARIABLE = 'SIMPLEX_WORKER_MARK';

/**
 * Keeps the last line of its input, a list of process groups, and kills them when that input ends. Where there is
 * a /proc, it also kills whatever left its group but still carries the mark.
 */
const GUARD = `
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for file in $(grep -ls "$1" /proc/[0-9]*/environ); do pid=\${file#/proc/}; kill -s KILL "\${pid%/environ}"; done`;

/** Returns whether anything received it. A negative `pid` names a process group. */
export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

export function exists(pid: number): boolean {
  return sendSignal(pid, 0);
}

/**
 * Ends the process trees that this worker started, however the worker itself ends. A small shell holds the other end
 * of a pipe, so it acts after `kill -9` too.
 */
export class Reaper {
  readonly #mark = crypto.randomUUID();
  readonly #groups = new Set<number>();
  #guard: { child: ChildProcess; ended: Promise<unknown>; sweep: Timer } | undefined;

  /** To add to the environment of a child, whose tree `name` tells from the others. */
  mark(name: string): Record<string, string> {
    return { [MARK_VARIABLE]: `${this.#mark}/${name}/` };
  }

  /** What still runs of all the trees. */
  survivors(): FoundProcess[] {
    if (!this.#guard) return [];
    this.sweep();
    return this.#find([...this.#groups], this.#mark, []);
  }

  /** Ends one tree: asks with SIGTERM, then kills until nothing is left, since a process may fork meanwhile. */
  async endTree(leader: number, name: string): Promise<void> {
    let members: FoundProcess[] = [];
    const isAlive = (): boolean => {
      members = this.#find(this.#groups.has(leader) ? [leader] : [], `${this.#mark}/${name}/`, members);
      return members.length > 0;
    };
    const killAt = Date.now() + TERM_GRACE_MS;
    if (isAlive()) for (const { pid } of members) sendSignal(pid, 'SIGTERM');
    while (isAlive() && Date.now() < killAt + KILL_WAIT_MS) {
      if (Date.now() >= killAt) {
        this.signal(leader, 'SIGKILL');
        for (const { pid } of members) sendSignal(pid, 'SIGKILL');
      }
      await delay(END_POLL_MS);
    }
  }

  /** `start` must spawn its child detached, which makes it the leader of a process group. */
  adopt<Child extends { pid?: number | undefined }>(start: () => Child): Child {
    this.#guard ??= this.#startGuard();
    const child = start();
    if (child.pid) this.#groups.add(child.pid);
    this.#tellGuard();
    return child;
  }

  /** Forgets the groups that have emptied, before their numbers can be reused. */
  sweep(): void {
    const before = this.#groups.size;
    for (const group of this.#groups) if (!exists(-group)) this.#groups.delete(group);
    if (this.#groups.size < before) this.#tellGuard();
  }

  /** Does nothing to a group that was seen empty, whose number may be another's by now. */
  signal(group: number, signal: NodeJS.Signals): boolean {
    return this.#groups.has(group) && sendSignal(-group, signal);
  }

  /** For a group whose leader only waits for the others, and would report an end before they had theirs. */
  signalFollowers(group: number, signal: NodeJS.Signals): boolean {
    if (!this.#groups.has(group)) return false;
    const followers = this.#membersOf([group]).filter(({ pid }) => pid !== group);
    return followers.filter(({ pid }) => sendSignal(pid, signal)).length > 0;
  }

  /** Asks with SIGTERM, then kills. */
  async close(): Promise<void> {
    if (!this.#guard) return;
    clearInterval(this.#guard.sweep);
    this.sweep();
    // A group that holds only processes which nobody has reaped yet is not worth waiting for.
    const isAnyAlive = (): boolean => this.#groups.size > 0 && this.#membersOf([...this.#groups]).length > 0;
    for (const group of this.#groups) sendSignal(-group, 'SIGTERM');
    for (const deadline = Date.now() + TERM_GRACE_MS; isAnyAlive() && Date.now() < deadline; this.sweep())
      await delay(10);
    for (const group of this.#groups) sendSignal(-group, 'SIGKILL');
    this.#groups.clear();
    // The guard looks through every process on the machine, which is slow in a shell.
    if (this.survivors().length === 0) this.#guard.child.kill('SIGKILL');
    this.#guard.child.stdin?.end('\n');
    await this.#guard.ended;
  }

  #membersOf(groups: number[]): FoundProcess[] {
    return this.#find(groups, `${this.#mark}/none/`, []);
  }

  /** Without a /proc only whole groups can be seen, and each stands as one process with a negative number. */
  #find(leaders: number[], mark: string, known: FoundProcess[]): FoundProcess[] {
    if (process.platform === 'linux') return scanProcesses({ leaders, mark, known });
    return leaders.filter((group) => exists(-group)).map((group) => ({ pid: -group, identity: `${group}` }));
  }

  #tellGuard(): void {
    this.#guard?.child.stdin?.write(`${[...this.#groups].join(' ')}\n`);
  }

  #startGuard(): { child: ChildProcess; ended: Promise<unknown>; sweep: Timer } {
    const child = spawn('/bin/sh', ['-c', GUARD, 'simplex-reaper', `${MARK_VARIABLE}=${this.#mark}`], {
      cwd: '/',
      detached: true,
      env: { PATH: '/usr/bin:/bin' },
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    child.stdin?.on('error', () => {});
    const ended = new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
    return { child, ended, sweep: setInterval(() => this.sweep(), SWEEP_MS) };
  }
}
