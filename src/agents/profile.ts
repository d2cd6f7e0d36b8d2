/** What the hub and the worker must know about an agent to start it gated, confined and signed in. */

import type { ClientCapabilities, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { ModelRetry } from '../../protocol/extensions.ts';
import type { JsonObject } from '../../protocol/json.ts';

export type Variables = Record<string, string | undefined>;

/**
 * A folder of the agent's, as the confined agent sees it. Its entries are there but read-only, since the user's own
 * runs obey them, and whatever the agent adds is gone when it ends. The fields name the exceptions.
 */
export type StateFolder = {
  path: string;
  /** Really written: conversations and logins. A name that ends in `/` is a folder, made if need be. */
  kept?: string[];
  /** Each name gets a private copy of that file. */
  copied?: Record<string, string>;
  /** The agent starts without these. */
  leftOut?: RegExp;
  /** Files that it cannot make: an empty folder stands in the place of each. */
  blocked?: string[];
  /** For a folder that must be written as a whole: the folders in it that are private instead. */
  keptBut?: string[];
};

/** Where a repository can make the agent start a program. With neither `harmless` nor `frontMatter`, a file is one. */
export type ProjectSetting = {
  /** A file, in any folder from the repository's root down to the workspace. With `files`, a folder. */
  path: string;
  /** Matches the paths within it. */
  files?: RegExp;
  /** The keys of a JSON or TOML file that start nothing, and send nothing elsewhere. */
  harmless?: string[];
  /** The keys of a Markdown file's front matter that do. */
  frontMatter?: string[];
  /** The agent also looks in the folders below the workspace. */
  atAnyDepth?: true;
};

/** A repository whose settings the agent must not obey. Its instructions still hold. */
export type WithheldProject = { folders: string[]; instructions: { path: string; text: string }[] };

/** Where a model is, and the variables that hold the keys for it. */
export type ModelAccess = { address: string; keys: Variables };

export type LaunchContext = {
  command: string[];
  environment: Variables;
  workspace: string;
  model: string | undefined;
  isConfined: boolean;
  withheld: WithheldProject | undefined;
  /** What to give the agent instead. Confined, its commands must not get the keys; otherwise only `always` hides them. */
  standIn(real: ModelAccess, options?: { always: boolean }): ModelAccess;
  /** From the hub's store. An agent gets only those that its plan names. */
  storedKeys: Record<string, string>;
  /** The agent has just refused to start without a login. */
  wantsLogin: boolean;
  /** A line of shell that puts the JSON on its stdin to the hub, and exits with 2 and the reason for a denial. */
  hook: string;
  /** Saves a file that the agent can read and run but, confined, not change. Returns its path. */
  write(name: string, text: string): string;
  /** What a command prints, run as the agent will be. */
  query(command: string[], variables?: Variables): Promise<string>;
};

export type LaunchPlan = {
  arguments?: string[];
  variables?: Variables;
  /** `_meta` for the requests that open a session. */
  sessionMeta?: JsonObject;
  /** Where its model and the user's own MCP servers are. Confined, it may connect there unasked. */
  addresses?: string[];
  /** The secret-looking variables that it keeps when confined. */
  secrets?: string[];
};

export type AgentActivity = 'working' | 'idle' | 'failed';

/** How an agent is started and read. */
export type AgentDialect = {
  launch(context: LaunchContext): LaunchPlan | Promise<LaunchPlan>;
  stateFolders(environment: Variables): StateFolder[];
  /** What the worker declares to it, beyond what it declares to every agent. */
  clientCapabilities?: ClientCapabilities;
  /** Throws unless the gate is in place. */
  verify?(request: (method: string, params: JsonObject) => Promise<unknown>, workspace: string): Promise<void>;
  /** The setting that holds its modes, if not the protocol's own, and those that keep it asking. The first is usual. */
  modes?: { configId?: string; safe: string[] | 'all' };
  /** Puts an update into the protocol's common terms. `null` drops it. */
  readUpdate?(update: SessionUpdate): SessionUpdate | null;
  /** `servers` are the names of the MCP servers that it was given. */
  readCall?(call: ToolCallUpdate, servers: string[]): ToolCallUpdate;
  /** The call that its hook was given. An empty id stands for the open call with the same command. */
  readHook?(input: JsonObject): ToolCallUpdate | null;
  /** What an update, or a notification named `activityMethod`, says of whether it is at work. */
  readActivity?(message: JsonObject): AgentActivity | undefined;
  activityMethod?: string;
  /** From such a notification: a request to its model that it will repeat, and the tokens of a turn that has ended. */
  readRetry?(message: JsonObject): (ModelRetry & { isKeyRefused: boolean }) | undefined;
  readUsage?(message: JsonObject): JsonObject | undefined;
  /** Counts that it includes in `inputTokens` and `outputTokens`, where the protocol has them apart. */
  usageIncludes?: ('cached' | 'thought')[];
  /** Its counts are those of a turn's last request, and so say nothing of a turn that made calls. */
  countsLastRequest?: true;
  /** Hosts that it reports to. Confined, it is refused them, and nobody is asked. */
  telemetry?: string[];
  /** A denial ends its turn, so it must be told to go on. */
  stopsOnDenial?: true;
};

export type AgentProfile = AgentDialect & {
  name: string;
  command: string[];
  /** What people type to start it in a terminal, where it does not speak the protocol. */
  shortName: string;
  /** Matches the last part of a word that names its program or package. */
  program: RegExp;
  /** Its `agentInfo.name`. */
  reportsAs: string;
  install: string;
  login: string[];
  /** The variables that may hold its key. */
  keyNames: string[];
  /** It is started with `withheld` while any of these has something that nobody has approved. */
  projectSettings: ProjectSetting[];
  /** Whether it obeys that part of that file however it is started. Then it is not started without approval. */
  cannotWithhold?(path: string, what: unknown): boolean;
  /** Whether it has a login or a model of its own, as far as its files and variables tell. */
  isSignedIn(environment: Variables): boolean;
};
