import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DATA_DIR_VARIABLE, SECRET_NAMES_VARIABLE } from '../../protocol/extensions.ts';
import type { Keys } from '../config/keys.ts';
import { notOneOf } from '../config/problems.ts';
import { variablesOf } from '../config/providers.ts';
import { confirmationTimeoutOf, type PreparedStart } from '../config/session-files.ts';
import { HubError } from '../errors.ts';
import { selfCommand } from '../platform/self.ts';
import type { SessionState } from '../sessions/session.ts';
import { isDirectory, resolveUserPath } from '../util/files.ts';
import { containerNameIn, managementEnvironment } from './container.ts';
import type { ProcessRecord } from './process-record.ts';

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

function commandLine(session: SessionState, start: PreparedStart, dataDir: string): string[] {
  const { launcher, worker } = start.launch;
  const flags = ['--config', start.configPath, '--session', session.id, '--threads', String(worker.threads)];
  switch (launcher.kind) {
    case 'builtin':
      return [...selfCommand(), 'worker', ...flags, ...launcher.args, ...worker.args];
    case 'simplex-worker':
      return [worker.bin, ...flags, ...launcher.args, ...worker.args];
    case 'command': {
      const values: Record<string, () => unknown> = {
        session: () => session.id,
        config: () => start.configPath,
        data_dir: () => dataDir,
        session_dir: () => session.directory,
        endpoint: () => start.endpoints.events,
        confirm_endpoint: () => start.endpoints.confirm,
        tools_endpoint: () => start.endpoints.tools,
        token: () => session.record.token,
        threads: () => worker.threads,
        worker_bin: () => worker.bin,
        workspace: () => workspaceOf(session, start),
        uid: () => process.getuid?.(),
        gid: () => process.getgid?.(),
      };
      // `${NAME}` belongs to a shell in the template.
      const expand = (word: string): string =>
        word.replace(/(?<!\$)\{([A-Za-z_]\w*)\}/g, (_, name: string) => {
          if (Object.hasOwn(values, name)) return String(values[name]?.());
          throw new HubError('invalid_configuration', notOneOf('launcher placeholder', name, Object.keys(values)));
        });
      return [...[...launcher.command, ...launcher.args].map(expand), ...worker.args];
    }
  }
}

function workingDirectory(session: SessionState, start: PreparedStart): string {
  const { kind, cwd } = start.launch.launcher;
  const directory = kind === 'builtin' ? workspaceOf(session, start) : (kind === 'command' && cwd) || session.directory;
  if (!isDirectory(directory)) throw new HubError('start_failed', `the folder ${directory} does not exist`);
  return directory;
}

/** Turns a session's files into the exact process to spawn. */
export function planLaunch(session: SessionState, start: PreparedStart, context: PlanContext): LaunchPlan {
  const { launcher, worker } = start.launch;
  const keys = context.keys.pick(Object.values(start.worker.providers).flatMap(variablesOf));
  const env: Record<string, string> = {
    ...context.environment,
    ...keys,
    ...start.launch.env,
    [DATA_DIR_VARIABLE]: context.dataDir,
    [SECRET_NAMES_VARIABLE]: Object.keys(keys).join(','),
  };
  const cwd = workingDirectory(session, start);
  const [program = '', ...args] = commandLine(session, start, context.dataDir);
  const executable = Bun.which(program, { PATH: env.PATH ?? '', cwd });
  if (!executable) throw new HubError('start_failed', `cannot spawn ${program}: no such executable (ENOENT)`);
  const name = containerNameIn([program, ...args]);
  const { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs } = worker;
  return {
    argv: [executable, ...args],
    cwd,
    env,
    secrets: [session.record.token],
    isBuiltin: launcher.kind === 'builtin',
    container: name ? { executable, cwd, name, env: managementEnvironment(env, launcher.dockerManagementEnv) } : null,
    pidFile: launcher.pidFile || null,
    ladder: { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs },
    confirmationTimeoutMs: confirmationTimeoutOf(start.worker),
  };
}
