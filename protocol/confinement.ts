/**
 * The wire for running confined. The worker says what it can give, the hub decides, and its answer says which to use.
 * A worker that advertises none of it runs whatever is approved with its user's full rights.
 */
import { z } from 'zod';

/** Advertised by a worker that sends `facts` with each confirmation, and honours `access` and the `PolicySignal`. */
export const CALL_POLICY = 'call-policy';

/**
 * Advertised by a worker whose agent is confined as a whole or not at all. A run's `options.confirmation.confined` says
 * which, and the facts of each call say what it is.
 */
export const AGENT_CONFINEMENT = 'agent-confinement';

export const accessSchema = z.enum(['confined', 'full']);
export type CallAccess = z.infer<typeof accessSchema>;

/** A status's `sandbox`: the result of the probe at the worker's start. `reason` says why not, and how to get one. */
export const sandboxReportSchema = z.discriminatedUnion('available', [
  z.object({ available: z.literal(true) }),
  z.object({ available: z.literal(false), reason: z.string().max(2000) }),
]);
export type SandboxReport = z.infer<typeof sandboxReportSchema>;

const path = z.string().max(4096);

export const pathFactSchema = z.object({
  given: path,
  /** Absolute, with every link resolved. */
  real: path,
  in_workspace: z.boolean(),
  /** Why a confined call may not touch it in the way that this call would, or `null` if it may. */
  refusal: z.string().max(500).nullable(),
});
export type PathFact = z.infer<typeof pathFactSchema>;

/** A confirmation request's `facts`: what only the worker can know about the call. */
export const callFactsSchema = z.object({
  /** The real path of the workspace. */
  workspace: path,
  /**
   * Whether the worker can carry this call out confined. A command needs the sandbox and no `full_access`. A file tool
   * needs only that no path has a `refusal`. Input needs a process that is itself confined.
   */
  confinable: z.boolean(),
  /**
   * A file tool's paths. For a command, its working directory, and then each literal word or redirection target that
   * names something that exists, or that lies outside the workspace or in a place that is refused.
   */
  paths: z.array(pathFactSchema).max(256),
  /** There were more such paths than fit, or the command has words whose meaning only the shell knows. */
  incomplete: z.boolean().default(false),
  /** The call needs no approval, and is put to the hub only because of the `PolicySignal`. */
  routine: z.boolean().default(false),
  /** From an `agent-confinement` worker: how the agent's whole process runs. No answer can change that for one call. */
  agent: z.enum(['confined', 'unconfined']).optional(),
  /** For `write_file`: the text that it would replace; `null` for a new file; absent if too large, or not text. */
  before: z.string().nullable().optional(),
});
export type CallFacts = z.infer<typeof callFactsSchema>;

/**
 * To a `call-policy` worker, before its first request on a socket and whenever any of this changes. Each replaces the
 * last. A path is absolute, or relative to the workspace, and covers all that lies under it.
 */
export type PolicySignal = {
  operation: 'policy';
  /** Tools to ask about, as `routine`, even where a call needs no approval. */
  watched_tools: string[];
  /** Hidden from confined commands, skipped by listings and searches, and asked about when a call names one. */
  unreadable: string[];
  /** Read-only for confined commands. */
  unwritable: string[];
  /**
   * The session approves every call and no deny rule binds it, so nobody would read a command's facts. The worker may
   * then give them as `incomplete` and not `confinable`, which goes to a person should that have just changed.
   */
  approves_all?: boolean;
};

/**
 * The arguments of a call of the tool `network`, which the worker's proxy makes for a confined command. It belongs to
 * the active run, or else to the latest. An approval holds for that command's connections to that host and port.
 */
export const networkArgumentsSchema = z.object({
  /** In lower case and ASCII, without brackets or a final dot. */
  host: z.string().min(1).max(253),
  port: z.int().min(1).max(65535),
  /** The private, loopback or link-local address that it is, or that it resolved to; `null` for a public one. */
  private_address: z.string().max(64).nullable(),
  command: z.string(),
});
export type NetworkArguments = z.infer<typeof networkArgumentsSchema>;

/** The JSON of `SANDBOX_VARIABLE`, which the hub sets for the workers that it starts. */
export const sandboxSettingsSchema = z.object({
  /** Secrets of the hub that starts the worker, beyond its data directory: its settings file, for one. */
  private: z.array(z.string()).default([]),
  /** The hub's own ports, which the proxy always refuses. */
  ports: z.array(z.int()).default([]),
  /** The root of the checkout that holds the workspace, the folders of objects that it borrows, and the user's tree. */
  checkout: z.object({ path: z.string(), objects: z.array(z.string()), repository: z.string().optional() }).optional(),
  /** Whether the session is in Auto mode, so that another agent is confined from its start. */
  auto: z.boolean().optional(),
  /** The operator's settings of the same names under `sandbox`. */
  read: z.array(z.string()).default([]),
  write: z.array(z.string()).default([]),
  env: z.array(z.string()).default([]),
});
export type SandboxSettings = z.infer<typeof sandboxSettingsSchema>;

export const SANDBOX_VARIABLE = 'SIMPLEX_HUB_SANDBOX';

/** How a confined command names the machine's loopback, since `localhost` is the session's own. */
export const HOST_ALIAS = 'host.simplex.internal';
