import type { ChildProcess } from 'node:child_process';
import type { KubernetesSettings } from '../../../../protocol/kubernetes.ts';
import type { McpServer } from '../../../../protocol/mcp.ts';
import type { Settings } from '../../../../protocol/settings.ts';
import type { Keys } from '../../config/keys.ts';
import type { ClaimRecord } from '../../sessions/pod-record.ts';
import type { ProcessRecord, WorkerRef } from '../../sessions/process-record.ts';
import type { SessionState } from '../../sessions/session.ts';

export type PlanContext = {
  dataDir: string;
  keys: Keys;
  /** Workers end with this hub. */
  tethered: boolean;
  /** The session in whose workspace one works: itself, or the one that it works for. */
  rootOf(session: SessionState): SessionState;
  /** The session, and each that it works for. */
  lineOf(session: SessionState): SessionState[];
  mcpServers: Record<string, McpServer>;
  /** The hub's environment, without the panel token. */
  environment: Record<string, string>;
};

export type PodPlan = {
  settings: KubernetesSettings;
  hub: string;
  name: string;
  sessionId: string;
  /** For a subagent: the claim of the session that it works for. */
  sharedClaim: string | null;
  argv: string[];
  /** Both go into the Secret. Files are by their paths in its folder. */
  env: Record<string, string>;
  files: Record<string, string>;
  graceSeconds: number;
};

export type LaunchPlan = Pick<ProcessRecord, 'cwd' | 'ref' | 'ladder' | 'confirmationTimeoutMs'> & {
  argv: string[];
  env: Record<string, string>;
  /** Words to hide wherever the command line is shown. */
  secrets: string[];
  isBuiltin: boolean;
  pod?: PodPlan;
};

export type WorkerExit = { exitCode: number | null; signal: string | null };

/** `output` is the path of the file that it appends to. */
export type HostLaunch = { argv: string[]; cwd: string; env: Record<string, string>; output: string };

/** May have a process ready, in place of one that would be spawned on the hub's host. */
export type Standby = { take(launch: HostLaunch): ChildProcess | undefined };

export type StartRequest = {
  plan: LaunchPlan;
  /** The worker ends with this hub instead of outliving it. */
  isTethered: boolean;
  standby?: Standby;
  /** Puts the start on record. Nothing may be created before it has returned. */
  begin(ref?: WorkerRef): void;
  /** Stores that the session has a claim, or may be about to. */
  onClaim(claim: ClaimRecord | null): void;
  /** Stores what has been learnt of the worker, for a hub that must take over halfway. */
  onProgress(ref: WorkerRef): void;
  onExit(exit: WorkerExit): void;
};

export type StartedWorker = {
  ref: WorkerRef;
  /** `onExit` will tell when to look for its end. Otherwise it is polled, and its exit code cannot be known. */
  reportsExit: boolean;
  untether?: () => void;
};

/** `unknown` never permits deleting anything. */
export type Liveness = 'alive' | 'dead' | 'unknown';
/** `ref` completes the reference of a start that a hub's death cut short. `trouble` is for the operator. */
export type WorkerProbe = { liveness: Liveness; ref: WorkerRef; trouble: string | null };

/** A `null` env means any. */
export type Command = { argv: string[]; cwd: string; env: Record<string, string> | null };

export type OutputLimits = Pick<Settings['limits'], 'logBytes' | 'logFiles' | 'logLines' | 'logRingBytes'>;
/** `dropped` is true when older output exists than is shown. */
export type OutputTail = { lines: string[]; dropped: boolean; path: string };

/** A worker's stdout and stderr. */
export type WorkerOutput = {
  readonly path: string;
  readonly size: number;
  tail(maxLines?: number): OutputTail | Promise<OutputTail>;
  /** The tail now, and again whenever it has changed. */
  watch(signal: AbortSignal): AsyncGenerator<OutputTail>;
  /** The end of what was written after `size` was `offset`, which is `null` once it has been rotated. */
  since(offset: number | null, maxBytes: number): string;
  rotateIfFull(): boolean;
};

/** All that the hub asks of the place where one session's worker runs. Each kind of `WorkerRef` has its own. */
export type Launcher = {
  /** How long an answer of `probe` is good for. 0 is for one that costs nothing, and so is waited for at start-up. */
  probeIntervalMs: number;
  /** Resolves once the worker exists. */
  start(request: StartRequest): Promise<StartedWorker>;
  probe(): Promise<WorkerProbe>;
  signal(name: 'SIGTERM' | 'SIGKILL', wholeGroup: boolean): Promise<void>;
  /** The host command that runs `argv` where the worker runs. */
  exec(argv: string[], options: { tty: boolean; input?: boolean }): Command;
  output(limits: OutputLimits): WorkerOutput;
  /** A file that the worker wrote, by its path in the session's folder; `null` if there is none. */
  read(path: string, maxBytes: number): Promise<string | null>;
  /** Deletes all that the session's workers have left. None may be running. */
  remove(): Promise<void>;
};
