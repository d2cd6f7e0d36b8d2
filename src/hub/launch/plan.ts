import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { DATA_DIR_VARIABLE, SECRET_NAMES_VARIABLE } from '../../../protocol/extensions.ts';
import { VERSION } from '../../../protocol/version.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory, resolveUserPath } from '../../system/files.ts';
import { selfCommand } from '../../system/self.ts';
import type { Keys } from '../config/keys.ts';
import { variablesOf } from '../config/providers.ts';
import { confirmationTimeoutOf, type PreparedStart } from '../config/session-files.ts';
import type { ProcessRecord } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { containerNameIn, managementEnvironment } from './container.ts';
import { expandArguments, expandText, type Placeholders } from './placeholders.ts';
import { unreachableFromContainer } from './reachability.ts';

export type LaunchPlan = Pick<ProcessRecord, 'cwd' | 'container' | 'pidFile' | 'ladder' | 'confirmationTimeoutMs'> & {
  argv: string[];
  env: Record<string, string>;
  /** Words to hide wherever the command line is shown. */
  secrets: string[];
  isBuiltin: boolean;
};

export type PlanContext = {
  dataDir: string;
  keys: Keys;
  /** The hub's environment, without the panel token. */
  environment: Record<string, string>;
};

/** Where the session's agent works: the folder that its file names, or one of its own. */
export function workspaceOf(session: SessionState, start: Pick<PreparedStart, 'worker' | 'configPath'>): string {
  const named = start.worker.worker?.environment?.workspace;
  return named ? resolveUserPath(dirname(start.configPath), named) : ownWorkspace(session);
}

export function ownWorkspace(session: SessionState): string {
  const own = join(session.directory, 'workspace');
  mkdirSync(own, { recursive: true });
  return own;
}

function existingFolder(path: string, setting: string): string {
  if (isDirectory(path)) return path;
  throw new HubError('start_failed', `the folder ${path} does not exist; create it, or change ${setting}`);
}

function existingWorkspace(session: SessionState, start: PreparedStart): string {
  return existingFolder(workspaceOf(session, start), "the session's workspace with session.update");
}

/** An engine would create a missing folder, as root, and would read a colon as the end of the path. */
function workspaceFlags(session: SessionState, start: PreparedStart): string[] {
  if (!start.worker.worker?.environment?.workspace) return [];
  const path = existingWorkspace(session, start);
  if (path.includes(':')) throw new HubError('start_failed', `cannot mount ${path}: its name holds a colon`);
  return ['-v', `${path}:${path}`, '--workdir', path];
}

function placeholdersFor(session: SessionState, start: PreparedStart, dataDir: string, passed: string[]): Placeholders {
  const { worker } = start.launch;
  return {
    session: () => session.id,
    config: () => start.configPath,
    data_dir: () => dataDir,
    session_dir: () => session.directory,
    endpoint: () => start.endpoints.events,
    confirm_endpoint: () => start.endpoints.confirm,
    tools_endpoint: () => start.endpoints.tools,
    token: () => session.record.token,
    threads: () => String(worker.threads),
    worker_bin: () => worker.bin,
    uid: () => String(process.getuid?.()),
    gid: () => String(process.getgid?.()),
    version: () => VERSION,
    workspace: () => workspaceOf(session, start),
    workspace_flags: () => workspaceFlags(session, start),
    env_flags: () => passed.flatMap((name) => ['-e', name]),
  };
}

function commandLine(session: SessionState, start: PreparedStart, placeholders: Placeholders): string[] {
  const { launcher, worker } = start.launch;
  const flags = ['--config', start.configPath, '--session', session.id, '--threads', String(worker.threads)];
  switch (launcher.kind) {
    case 'builtin':
      return [...selfCommand(), 'worker', ...flags, ...launcher.args, ...worker.args];
    case 'simplex-worker':
      return [worker.bin, ...flags, ...launcher.args, ...worker.args];
    case 'command':
      return [...expandArguments([...launcher.command, ...launcher.args], placeholders), ...worker.args];
  }
}

function workingDirectory(session: SessionState, start: PreparedStart): string {
  const { kind, cwd } = start.launch.launcher;
  if (kind === 'builtin') return existingWorkspace(session, start);
  return existingFolder((kind === 'command' && cwd) || session.directory, 'launcher.cwd');
}

function findExecutable(program: string, where: { PATH: string; cwd: string }): string {
  const found = Bun.which(program, where);
  if (found) return found;
  const exists = program.includes('/') && existsSync(resolve(where.cwd, program));
  const why = exists ? 'it is not executable (EACCES)' : 'no such executable (ENOENT)';
  throw new HubError('start_failed', `cannot spawn ${program}: ${why}; install it, or choose another launcher`);
}

/** Turns a session's files into the exact process to spawn. */
export function planLaunch(session: SessionState, start: PreparedStart, context: PlanContext): LaunchPlan {
  const { launcher, worker } = start.launch;
  const keyNames = [...new Set(Object.values(start.worker.providers).flatMap(variablesOf))];
  const keys = context.keys.pick(keyNames);
  const told = { [DATA_DIR_VARIABLE]: context.dataDir, [SECRET_NAMES_VARIABLE]: Object.keys(keys).join(',') };
  const env: Record<string, string> = { ...context.environment, ...keys, ...start.launch.env, ...told };
  const passed = [...keyNames, ...Object.keys(told)].filter((name) => env[name]);
  const placeholders = placeholdersFor(session, start, context.dataDir, passed);

  const cwd = workingDirectory(session, start);
  const argv = commandLine(session, start, placeholders);
  const [program = '', ...args] = argv;
  const executable = findExecutable(program, { PATH: env.PATH ?? '', cwd });
  const name = containerNameIn(argv);
  const obstacle = name && unreachableFromContainer(argv, start, process.platform);
  if (obstacle) throw new HubError('start_failed', obstacle);
  const { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs } = worker;
  return {
    argv: [executable, ...args],
    cwd,
    env,
    secrets: [session.record.token],
    isBuiltin: launcher.kind === 'builtin',
    container: name ? { executable, cwd, name, env: managementEnvironment(env, launcher.dockerManagementEnv) } : null,
    pidFile: expandText(launcher.pidFile, placeholders) || null,
    ladder: { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs },
    confirmationTimeoutMs: confirmationTimeoutOf(start.worker),
  };
}
