import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { closeSync, rmSync } from 'node:fs';
import { PARENT_PID_VARIABLE } from '../../../protocol/extensions.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import type { Logger } from '../../system/logger.ts';
import { processStartTime } from '../../system/process-identity.ts';
import { isAlive, liveRecord, type ProcessRecord } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import { requireFreeName } from './container.ts';
import { handleFor, type Liveness } from './handle.ts';
import { WorkerOutput } from './output.ts';
import type { LaunchPlan } from './plan.ts';
import { tether } from './tether.ts';

const TICK_MS = 500;
const ENGINE_POLL_MS = 2000;
const PID_FILE_WAIT_MS = 10_000;
const LAST_OUTPUT_BYTES = 4096;
const NO_EXIT: Watched['exit'] = { exitCode: null, signal: null };
const ENGINE_SILENT = 'the container engine does not answer, so the worker may or may not be running';

type Watched = {
  /** The process that we spawned, while it runs. Its exit needs no polling. */
  child: ChildProcess | null;
  exit: { exitCode: number | null; signal: string | null };
  outputOffset: number | null;
  /** The file that will name the worker. Until it does, there is nothing to probe. */
  awaitedPidFile: string | null;
  probing: Promise<void> | null;
  probedAt: number;
  /** An earlier hub started it, and this one has not yet seen it alive. */
  isUnseen: boolean;
  untether?: () => void;
};

export type SupervisorOptions = {
  sessions: Sessions;
  writer: Writer;
  logger: Logger;
  limits: Settings['limits'];
  /** Workers end with this process instead of outliving it. */
  tethered: boolean;
};

/** Spawns workers, adopts those of an earlier hub, and notices when they end. */
export class Supervisor extends EventEmitter<{ ended: [SessionState] }> {
  readonly #watched = new Map<SessionState, Watched>();
  #timer: Timer | undefined;

  constructor(private readonly options: SupervisorOptions) {
    super();
  }

  outputOf(session: SessionState): WorkerOutput {
    return new WorkerOutput(session.directory, this.options.limits);
  }

  /** Takes over the workers on record. Resolves when each local one is known to be alive or ended. */
  async adopt(): Promise<void> {
    const recorded = this.options.sessions.all().filter((session) => isAlive(session.record.process));
    for (const session of recorded) this.#watch(session, null, 0);
    await Promise.all(recorded.filter(({ record }) => !record.process?.container).map((each) => this.check(each)));
  }

  /** Resolves once the process exists. A worker that then dies shows that in its record. */
  async spawn(session: SessionState, plan: LaunchPlan, { automatic }: { automatic: boolean }): Promise<void> {
    const { sessions, tethered } = this.options;
    const [command = '', ...args] = plan.argv;
    const output = this.outputOf(session);
    if (plan.container) await requireFreeName(plan.container);
    if (plan.pidFile && [...this.#watched.values()].some((other) => other.awaitedPidFile === plan.pidFile)) {
      throw new HubError('start_failed', `another session is starting with ${plan.pidFile}; put {session} in pidFile`);
    }
    // Stored first: a start that cannot be recorded does not happen.
    sessions.commit(session, { lifecycleId: randomUUID(), process: { ...liveRecord(plan, output.path), automatic } });
    try {
      if (plan.pidFile) rmSync(plan.pidFile, { force: true });
      const offset = output.size;
      const fd = output.openForWorker();
      const env = tethered && plan.isBuiltin ? { ...plan.env, [PARENT_PID_VARIABLE]: String(process.pid) } : plan.env;
      let child: ChildProcess;
      try {
        child = spawn(command, args, { cwd: plan.cwd, env, detached: true, stdio: ['ignore', fd, fd] });
      } finally {
        closeSync(fd);
      }
      if (child.pid === undefined) throw (await once(child, 'error'))[0];
      const watched = this.#watch(session, child, offset);
      const identity = { pid: child.pid, pidStartTime: processStartTime(child.pid) };
      if (plan.pidFile) this.update(session, identity);
      const worker = plan.pidFile ? await waitForPidFile(plan.pidFile, watched) : identity;
      if (worker.pid !== child.pid) Object.assign(watched, { child: null, exit: NO_EXIT });
      const isKilled = session.record.process?.stopRequested;
      const record = this.update(session, { ...worker, state: isKilled ? 'stopping' : 'running' });
      if (tethered && !plan.isBuiltin) watched.untether = tether(record);
      // A kill that came during the wait reached only the wrapper.
      if (isKilled) await handleFor(record).signal('SIGKILL', true);
    } catch (cause) {
      const error = `cannot spawn ${command}: ${errorMessage(cause)}`;
      if (session.record.process) await handleFor(session.record.process).signal('SIGKILL', true);
      this.#end(session, session.record.process?.stopRequested ? null : error);
      throw new HubError('start_failed', error, { cause });
    }
  }

  /** Changes the process record, logging any new state. */
  update(session: SessionState, change: Partial<ProcessRecord>): ProcessRecord {
    const { sessions, writer } = this.options;
    const before = session.record.process;
    if (!before) throw new Error(`session ${session.id} has no process`);
    const record = { ...before, ...change };
    sessions.update(session, { process: record });
    if (record.state !== before.state) {
      const { state, pid, exitCode, signal, stopRequested, error, output } = record;
      const ending = { exitCode, signal, stopRequested, error: error ?? undefined, output: output ?? undefined };
      const entry = { kind: 'process', state, pid, automatic: record.automatic || undefined } as const;
      const cursor = sessions.append(session, record.exitedAt === null ? entry : { ...entry, ...ending });
      if (state === 'failed') sessions.callAttention(session, cursor);
    }
    writer.flush();
    return record;
  }

  /** Looks now whether the session's worker has ended. */
  check(session: SessionState): Promise<void> {
    const watched = this.#watched.get(session);
    const record = session.record.process;
    if (!watched || !record || watched.child || watched.awaitedPidFile) return Promise.resolve();
    watched.probing ??= handleFor(record)
      .probe()
      .then((liveness) => {
        Object.assign(watched, { probing: null, probedAt: Date.now() });
        const isCurrent = this.#watched.get(session) === watched && session.record.process?.pid === record.pid;
        if (isCurrent && liveness === 'dead') this.#end(session, null);
        else if (isCurrent) this.#observe(session, watched, liveness);
      });
    return watched.probing;
  }

  /** Takes an operator's word that the worker has ended, where no probe can tell. */
  declareEnded(session: SessionState): void {
    this.#end(session, null);
  }

  /** Stops watching. The workers are left as they are. */
  close(): void {
    clearInterval(this.#timer);
    this.#watched.clear();
  }

  #watch(session: SessionState, child: ChildProcess | null, outputOffset: number): Watched {
    const watched: Watched = {
      child,
      exit: NO_EXIT,
      outputOffset,
      awaitedPidFile: null,
      probing: null,
      probedAt: 0,
      isUnseen: child === null,
    };
    this.#watched.set(session, watched);
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
    child?.unref();
    child?.once('exit', (exitCode, signal) => {
      if (watched.child === child) watched.exit = { exitCode, signal };
      watched.child = null;
      void this.check(session);
    });
    return watched;
  }

  #observe(session: SessionState, watched: Watched, liveness: Liveness): void {
    const record = session.record.process;
    if (!record) return;
    // The worker has outlived the process that we spawned, whose exit says nothing about it.
    if (liveness === 'alive') Object.assign(watched, { exit: NO_EXIT, isUnseen: false });
    const state = liveness === 'alive' && record.state === 'starting' ? 'running' : record.state;
    const error = liveness === 'unknown' && record.container ? ENGINE_SILENT : null;
    if (state !== record.state || error !== record.error) this.update(session, { state, error });
  }

  #tick(): void {
    for (const [session, watched] of this.#watched) {
      if (this.#rotate(session)) watched.outputOffset = null;
      if (!session.record.process?.container || Date.now() - watched.probedAt >= ENGINE_POLL_MS)
        void this.check(session);
    }
  }

  #rotate(session: SessionState): boolean {
    try {
      return this.outputOf(session).rotateIfFull();
    } catch (error) {
      this.options.logger.warn(`${session.id}: cannot rotate the worker's log: ${errorMessage(error)}`);
      return false;
    }
  }

  #end(session: SessionState, failure: string | null): void {
    const watched = this.#watched.get(session);
    const record = session.record.process;
    if (!isAlive(record)) return;
    this.#watched.delete(session);
    watched?.untether?.();
    const exit = watched?.exit ?? NO_EXIT;
    // One that is gone when the hub starts went with the machine, as far as anyone can tell. That is no failure.
    const isExpected = record.stopRequested || watched?.isUnseen === true;
    const error = failure ?? (isExpected ? null : describeExit(exit));
    const output = watched && !isExpected && this.outputOf(session).since(watched.outputOffset, LAST_OUTPUT_BYTES);
    const automatic = record.stopRequested ? record.automatic : isExpected;
    this.#rotate(session);
    const state = error !== null ? 'failed' : record.stopRequested ? 'stopped' : 'exited';
    if (error !== null) this.options.logger.warn(`${session.id}: ${error}`);
    this.options.sessions.setLive(session, { activeRunId: null });
    this.update(session, { ...exit, state, error, automatic, output: output || null, exitedAt: Date.now() });
    this.emit('ended', session);
  }
}

function describeExit({ exitCode, signal }: Watched['exit']): string | null {
  if (signal !== null) return `the worker was killed by ${signal}`;
  if (exitCode === null) return 'the worker ended while this hub was not its parent, so its exit code is unknown';
  return exitCode === 0 ? null : `the worker exited with code ${exitCode}`;
}

async function waitForPidFile(path: string, watched: Watched): Promise<{ pid: number; pidStartTime: string }> {
  watched.awaitedPidFile = path;
  for (const deadline = Date.now() + PID_FILE_WAIT_MS; Date.now() < deadline; await Bun.sleep(25)) {
    const pid = Number(readText(path, 64)?.trim());
    const pidStartTime = Number.isInteger(pid) && pid > 1 && pid !== process.pid ? processStartTime(pid) : null;
    if (pidStartTime !== null) {
      watched.awaitedPidFile = null;
      return { pid, pidStartTime };
    }
    if (watched.exit.exitCode || watched.exit.signal) break;
  }
  throw new Error(`the launcher left no running process's pid in ${path}`);
}
