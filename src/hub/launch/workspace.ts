import { posix } from 'node:path';
import { POD_WORKSPACE } from '../../../protocol/kubernetes.ts';
import type { LaunchConfig } from '../../../protocol/launch-config.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import type { Placement } from '../config/session-files.ts';
import type { SessionState } from '../sessions/session.ts';
import { launchDestinationOf } from './container/command.ts';

/** The words of a launcher that the operator wrote. */
export function templateOf({ launcher }: LaunchConfig): string[] {
  return launcher.kind === 'command' ? [...launcher.command, ...launcher.args] : [];
}

/** Whether the launcher puts the agent in its workspace. Any other leaves it in the launcher's working directory. */
export function entersWorkspace(launch: LaunchConfig): boolean {
  return launch.launcher.kind === 'builtin' || templateOf(launch).some((word) => word.includes('{workspace}'));
}

export function launcherFolderOf(session: SessionState, { launcher }: LaunchConfig): string {
  return (launcher.kind === 'command' && launcher.cwd) || session.directory;
}

/** The folder in which the session's agent works, or will. */
export function workspaceOf(session: SessionState, { launch, namedWorkspace }: Placement): string {
  if (launch.launcher.kind === 'kubernetes') return posix.join(POD_WORKSPACE, session.record.checkout?.folder ?? '.');
  if (namedWorkspace) return namedWorkspace;
  const isOnHost = launchDestinationOf(templateOf(launch)).kind === 'host';
  if (isOnHost && !entersWorkspace(launch)) return launcherFolderOf(session, launch);
  // A link in its place would have the next container mount whatever it points to.
  return new GuardedFolder(session.directory).ensureFolder('workspace');
}
