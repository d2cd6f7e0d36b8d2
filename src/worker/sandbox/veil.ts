/** The command line that runs a program with its user's rights, but with the hubs' data and settings hidden. */
import { dirname, join } from 'node:path';
import { liesWithin } from '../../system/lies-within.ts';
import type { Environment } from '../settings/secrets.ts';
import { ignoreHiddenFiles } from './git-excludes.ts';
import type { SandboxMount } from './mounts.ts';
import { entryAt } from './policy/paths.ts';
import type { ConfinementPolicy } from './policy/policy.ts';
import { stateFolder } from './policy/state-folder.ts';
import { beginHandover, type SandboxPrograms, type WrappedCommand } from './wrap.ts';

/** `mounts` show what it needs of the hidden places. */
export type VeiledLaunch = { argv: string[]; env: Environment; mounts: SandboxMount[] };

/** With these, root could undo the mounts, or look past them. Any other user gets a user namespace. */
const UNVEILING = ['CAP_SYS_ADMIN', 'CAP_SYS_PTRACE', 'CAP_DAC_READ_SEARCH'];

export function veilCommand(
  { bwrap }: SandboxPrograms,
  policy: ConfinementPolicy,
  launch: VeiledLaunch,
): WrappedCommand & { env: Environment } {
  const ofHubs = policy.hidden.filter(({ kind, path }) => kind === 'hub' && entryAt(path)).map(({ path }) => path);
  // Made before the policy is asked, and hidden like the rest, so what is put there stays in the sandbox.
  const ownFolder = dirname(stateFolder('git'));
  const hidden = [...new Set([...ofHubs, ownFolder])];
  const isCovered = (path: string): boolean => hidden.some((place) => liesWithin(place, path));
  const work = [...new Set([policy.workspace, ...policy.writable])].filter(isCovered);
  const isInWork = (path: string): boolean => work.some((root) => liesWithin(root, path));
  const outermost = hidden.filter((path) => isInWork(path) || !isCovered(dirname(path)));
  const mounts: SandboxMount[] = [
    ...outermost.map(
      (path): SandboxMount => ({ kind: entryAt(path)?.isDirectory() ? 'scratch' : 'hidden-file', path }),
    ),
    ...work.map((path): SandboxMount => ({ kind: 'writable', path, source: path })),
    ...launch.mounts.filter(({ path }) => isCovered(path)),
  ].sort((a, b) => a.path.length - b.path.length);
  const { files, variables } = ignoreHiddenFiles(policy, mounts, launch.env, join(ownFolder, 'git'));

  using opened = new DisposableStack();
  const { fds, optionsFor } = beginHandover(opened);
  const rights = process.geteuid?.() === 0 ? UNVEILING.flatMap((name) => ['--cap-drop', name]) : ['--unshare-user'];
  const options = [...rights, '--dev-bind', '/', '/', ...[...mounts, ...files].flatMap(optionsFor)];
  const argv = [bwrap, ...options, '--chdir', policy.workspace, '--', ...launch.argv];
  const kept = opened.move();
  return { argv, fds, env: { ...launch.env, ...variables }, [Symbol.dispose]: () => kept.dispose() };
}
