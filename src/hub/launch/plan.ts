import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { VERSION } from '../../../protocol/version.ts';
import { HubError } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import { selfCommand } from '../../system/self.ts';
import type { Placeholders } from '../config/placeholder-names.ts';
import { confirmationTimeoutOf, type PreparedStart } from '../config/session-files.ts';
import type { CheckoutRecord } from '../sessions/checkout-record.ts';
import { unstartedHost, type WorkerRef } from '../sessions/process-record.ts';
import type { SessionState } from '../sessions/session.ts';
import { authorityVariables } from './authority.ts';
import { launchDestinationOf } from './container/command.ts';
import { managementEnvironment } from './container/engine.ts';
import { unreachableFromContainer } from './container/reachability.ts';
import type { LaunchPlan, PlanContext } from './interface/launcher.ts';
import { expandArguments, expandText } from './placeholders.ts';
import { planPod } from './pod-plan.ts';
import { toldVariables } from './told-variables.ts';
import { secretsForWorker } from './worker-secrets.ts';
import { launcherFolderOf, workspaceOf } from './workspace.ts';

function existingFolder(path: string, setting: string): string {
  if (isDirectory(path)) return path;
  throw new HubError('start_failed', `the folder ${path} does not exist; create it, or change ${setting}`);
}

function existingWorkspace(session: SessionState, start: PreparedStart): string {
  return existingFolder(workspaceOf(session, start), "the session's workspace");
}

/** An engine would create a missing folder, as root, and would read a colon as the end of the path. */
function workspaceFlags(session: SessionState, start: PreparedStart, checkout: CheckoutRecord | null): string[] {
  if (start.namedWorkspace === null) return [];
  const path = existingWorkspace(session, start);
  const root = checkout?.path ?? path;
  const borrowed = checkout?.objects.filter(isDirectory) ?? [];
  const unmountable = [root, ...borrowed].find((each) => each.includes(':'));
  if (unmountable) throw new HubError('start_failed', `cannot mount ${unmountable}: its name holds a colon`);
  return ['-v', `${root}:${root}`, ...borrowed.flatMap((each) => ['-v', `${each}:${each}:ro`]), '--workdir', path];
}

function placeholdersFor(
  session: SessionState,
  start: PreparedStart,
  context: PlanContext,
  passed: string[],
): Placeholders {
  const { worker } = start.launch;
  return {
    session: () => session.id,
    config: () => start.configPath,
    data_dir: () => context.dataDir,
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
    workspace_flags: () => workspaceFlags(session, start, context.rootOf(session).record.checkout),
    env_flags: () => passed.flatMap((name) => ['-e', name]),
  };
}

function commandLine(session: SessionState, start: PreparedStart, placeholders: Placeholders): string[] {
  const { launcher, worker } = start.launch;
  const flags = ['--config', start.configPath, '--session', session.id, '--threads', String(worker.threads)];
  switch (launcher.kind) {
    case 'builtin':
    case 'kubernetes':
      return [...selfCommand(), 'worker', ...flags, ...launcher.args, ...worker.args];
    case 'simplex-worker':
      return [worker.bin, ...flags, ...launcher.args, ...worker.args];
    case 'command':
      return [...expandArguments([...launcher.command, ...launcher.args], placeholders), ...worker.args];
  }
}

function workingDirectory(session: SessionState, start: PreparedStart): string {
  if (start.launch.launcher.kind === 'builtin') return existingWorkspace(session, start);
  return existingFolder(launcherFolderOf(session, start.launch), 'launcher.cwd');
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
  if (launcher.kind === 'kubernetes') return planPod(session, start, context);
  const { wanted: keyNames, given: keys } = secretsForWorker(start, context.keys, session.record.token);
  const checkout = context.rootOf(session).record.checkout;
  const borrowing = checkout
    ? { path: checkout.path, objects: checkout.objects, repository: checkout.repository }
    : undefined;
  const sandbox = { ...start.sandbox, checkout: borrowing };
  const told = {
    ...authorityVariables(session, start.launch),
    ...toldVariables(session, start, context, { dataDir: context.dataDir, keys, sandbox }),
  };
  const env: Record<string, string> = { ...context.environment, ...keys, ...start.launch.env, ...told };
  const passed = [...keyNames, ...Object.keys(told)].filter((name) => env[name]);
  const placeholders = placeholdersFor(session, start, context, passed);

  const cwd = workingDirectory(session, start);
  const argv = commandLine(session, start, placeholders);
  const [program = '', ...args] = argv;
  const executable = findExecutable(program, { PATH: env.PATH ?? '', cwd });
  const host = unstartedHost(expandText(launcher.pidFile, placeholders) || null);
  let ref: WorkerRef = { kind: 'process', host };
  const destination = launchDestinationOf(argv);
  if (destination.kind === 'container' && destination.name !== null) {
    const obstacle = unreachableFromContainer(argv, start, process.platform);
    if (obstacle) throw new HubError('start_failed', obstacle);
    const kept = managementEnvironment(env, launcher.dockerManagementEnv);
    ref = { kind: 'container', host, container: { executable, cwd, name: destination.name, env: kept } };
  }
  const { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs } = worker;
  return {
    argv: [executable, ...args],
    cwd,
    env,
    secrets: [session.record.token],
    isBuiltin: launcher.kind === 'builtin',
    ref,
    ladder: { stopTimeoutMs, sigtermGraceMs, sigkillGraceMs },
    confirmationTimeoutMs: confirmationTimeoutOf(start.worker),
  };
}
