import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import { isAlive, liveRecord, type ProcessRecord, podOf, type WorkerRef } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import type { LaunchPlan, Standby, WorkerExit, WorkerOutput, WorkerProbe } from './interface/launcher.ts';
import { launcherOf } from './launchers.ts';
import { PodWatches } from './pod/watch.ts';

const TICK_MS = 500;
const LAST_OUTPUT_BYTES = 4096;
const NO_EXIT: WorkerExit = { exitCode: null, signal: null };

type Watched = {
  /** Its launcher is still at work; or will report its exit; or it has to be probed. */
  mode: 'starting' | 'reported' | 'polled';
  exit: WorkerExit;
  outputOffset: number | null;
  probing: Promise<void> | null;
  probedAt: number;
  /** An earlier hub started it, and this one has not yet seen it alive. */
  isUnseen: boolean;
  toldTrouble?: string;
  untether?: () => void;
};

function newWatched(mode: 'starting' | 'polled'): Watched {
  return { mode, exit: NO_EXIT, outputOffset: 0, probing: null, probedAt: 0, isUnseen: mode === 'polled' };
}

export type SupervisorOptions = {
  sessions: Sessions;
  writer: Writer;
  logger: Logger;
  limits: Settings['limits'];
  /** Workers end with this process instead of outliving it. */
  tethered: boolean;
  standby?: Standby;
};

/** Spawns workers, adopts those of an earlier hub, and notices when they end. */
export class Supervisor extends EventEmitter<{ ended: [SessionState] }> {
  readonly #watched = new Map<SessionState, Watched>();
  /** The sessions among them that are in pods, by the pods' names. */
  readonly #inPods = new Map<string, SessionState>();
  readonly #podWatches = new PodWatches((name) => {
    const session = this.#inPods.get(name);
    // Twice, since a probe that is under way has not seen this.
    if (session) void this.check(session).then(() => this.check(session));
  });
  #timer: Timer | undefined;

  constructor(private readonly options: SupervisorOptions) {
    super();
  }

  outputOf(session: SessionState): WorkerOutput {
    return launcherOf(session).output(this.options.limits);
  }

  /** Takes over the workers on record. Resolves when each local one is known to be alive or ended. */
  async adopt(): Promise<void> {
    const recorded = this.options.sessions.inUse().filter((session) => isAlive(session.record.process));
    for (const session of recorded) this.#watch(session, newWatched('polled'));
    const local = recorded.filter((session) => launcherOf(session).probeIntervalMs === 0);
    await Promise.all(local.map((session) => this.check(session)));
  }

  /** Resolves once the worker exists. One that then dies shows that in its record. */
  async spawn(session: SessionState, plan: LaunchPlan, { automatic }: { automatic: boolean }): Promise<void> {
    const watched = newWatched('starting');
    try {
      const { ref, reportsExit, untether } = await launcherOf(session, plan.ref).start({
        plan,
        isTethered: this.options.tethered,
        standby: this.options.standby,
        begin: (ref = plan.ref) => this.#begin(session, { ...plan, ref }, watched, automatic),
        onClaim: (claim) => this.options.sessions.commit(session, { claim }),
        onProgress: (known) => this.update(session, { ref: known }),
        onExit: (exit) => this.#exited(session, watched, exit),
      });
      if (!reportsExit) watched.exit = NO_EXIT;
      watched.mode = reportsExit && watched.exit === NO_EXIT ? 'reported' : 'polled';
      watched.untether = untether;
      const isKilled = session.record.process?.stopRequested;
      this.update(session, { ref, state: isKilled ? 'stopping' : 'running' });
      // A kill that came during the start reached only a wrapper.
      if (isKilled) await launcherOf(session).signal('SIGKILL', true);
    } catch (cause) {
      if (this.#watched.get(session) !== watched) throw cause;
      const error = plan.pod ? errorMessage(cause) : `cannot spawn ${plan.argv[0]}: ${errorMessage(cause)}`;
      await launcherOf(session).signal('SIGKILL', true);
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
      const { state, ref, exitCode, signal, stopRequested, error, output } = record;
      const ending = { exitCode, signal, stopRequested, error: error ?? undefined, output: output ?? undefined };
      const entry = { kind: 'process', state, pid: ref.host.pid, automatic: record.automatic || undefined } as const;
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
    if (watched?.mode !== 'polled' || !record) return Promise.resolve();
    watched.probing ??= launcherOf(session, record.ref, this.#podWatches)
      .probe()
      .then(async (result) => {
        Object.assign(watched, { probing: null, probedAt: Date.now() });
        if (this.#watched.get(session) !== watched) return;
        if (result.liveness === 'dead') this.#end(session, null, result.ref);
        else await this.#observe(session, watched, result);
      });
    return watched.probing;
  }

  /** Takes an operator's word that the worker has ended, where no probe can tell. */
  declareEnded(session: SessionState): void {
    this.#end(session, null);
  }

  /** Has the session's pod deleted, as one that could not start. */
  failPod(session: SessionState, error: string): void {
    const { process } = session.record;
    if (!isAlive(process) || process.ref.kind !== 'pod' || process.ref.pod.ending) return;
    const pod = { ...process.ref.pod, ending: { exitCode: null, error, isFinal: true } };
    this.update(session, { ref: { ...process.ref, pod } });
    void this.check(session);
  }

  /** Stops watching. The workers are left as they are. */
  close(): void {
    clearInterval(this.#timer);
    this.#watched.clear();
    this.#podWatches.close();
  }

  /** Stored first: a start that cannot be recorded does not happen. */
  #begin(session: SessionState, plan: LaunchPlan, watched: Watched, automatic: boolean): void {
    const { sessions, limits } = this.options;
    const { pidFile } = plan.ref.host;
    if (pidFile && [...this.#watched.keys()].some(({ record }) => record.process?.ref.host.pidFile === pidFile)) {
      throw new HubError('start_failed', `another session is starting with ${pidFile}; put {session} in pidFile`);
    }
    const output = launcherOf(session, plan.ref).output(limits);
    watched.outputOffset = output.size;
    sessions.commit(session, { lifecycleId: randomUUID(), process: { ...liveRecord(plan, output.path), automatic } });
    this.#watch(session, watched);
  }

  #watch(session: SessionState, watched: Watched): void {
    this.#watched.set(session, watched);
    const pod = podOf(session.record.process);
    if (pod) this.#inPods.set(pod.name, session);
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  #exited(session: SessionState, watched: Watched, exit: WorkerExit): void {
    if (watched.mode === 'polled') return;
    watched.exit = exit;
    if (watched.mode === 'starting') return;
    watched.mode = 'polled';
    void this.check(session);
  }

  async #observe(session: SessionState, watched: Watched, { liveness, ref, trouble }: WorkerProbe): Promise<void> {
    const record = session.record.process;
    if (!record) return;
    // The worker has outlived the process that we spawned, whose exit says nothing about it.
    if (liveness === 'alive') Object.assign(watched, { exit: NO_EXIT, isUnseen: false });
    const state = liveness === 'alive' && record.state === 'starting' ? 'running' : record.state;
    const hasMoved = !Bun.deepEquals(ref, record.ref);
    if (ref.kind === 'pod') this.#tell(session, watched, trouble);
    if (hasMoved || state !== record.state || trouble !== record.error) {
      this.update(session, { ref, state, error: trouble });
    }
    // A kill that came before it was found reached only a wrapper.
    if (hasMoved && record.processGroupKilled && ref.kind !== 'pod') await launcherOf(session).signal('SIGKILL', true);
  }

  /** A cluster words one trouble in several ways as it retries, so the log has each kind once. */
  #tell(session: SessionState, watched: Watched, trouble: string | null): void {
    const [kind = ''] = trouble?.split(':') ?? [];
    if (kind === watched.toldTrouble) return;
    watched.toldTrouble = kind;
    if (trouble)
      this.options.sessions.append(session, {
        kind: 'notice',
        code: 'launch',
        message: `The agent waits: ${trouble}.`,
      });
  }

  #tick(): void {
    for (const [session, watched] of this.#watched) {
      if (this.#rotate(session)) watched.outputOffset = null;
      if (Date.now() - watched.probedAt >= launcherOf(session).probeIntervalMs) void this.check(session);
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

  #end(session: SessionState, failure: string | null, last?: WorkerRef): void {
    const watched = this.#watched.get(session);
    const record = session.record.process;
    if (!isAlive(record)) return;
    this.#watched.delete(session);
    watched?.untether?.();
    const ref = last?.kind === 'pod' ? last : record.ref;
    const pod = podOf({ ref });
    if (pod) this.#inPods.delete(pod.name);
    const ending = pod?.ending;
    const exit = ending ? { ...NO_EXIT, exitCode: ending.exitCode } : (watched?.exit ?? NO_EXIT);
    // One that is gone when the hub starts went with the machine, as far as anyone can tell. That is no failure.
    const isExpected = record.stopRequested || (watched?.isUnseen === true && !ending);
    const error = failure ?? (isExpected ? null : ending ? ending.error : describeExit(exit));
    const output = watched && !isExpected && this.outputOf(session).since(watched.outputOffset, LAST_OUTPUT_BYTES);
    const automatic = record.stopRequested ? record.automatic : isExpected;
    this.#rotate(session);
    const state = error !== null ? 'failed' : record.stopRequested ? 'stopped' : 'exited';
    if (error !== null) this.options.logger.warn(`${session.id}: ${error}`);
    this.options.sessions.setLive(session, { activeRunId: null });
    this.update(session, { ...exit, ref, state, error, automatic, output: output || null, exitedAt: Date.now() });
    this.emit('ended', session);
  }
}

function describeExit({ exitCode, signal }: WorkerExit): string | null {
  if (signal !== null) return `the worker was killed by ${signal}`;
  if (exitCode === null) return 'the worker ended while this hub was not its parent, so its exit code is unknown';
  return exitCode === 0 ? null : `the worker exited with code ${exitCode}`;
}
