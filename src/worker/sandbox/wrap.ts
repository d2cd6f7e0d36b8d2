/** The command line that runs an argv confined. */
import { closeSync } from 'node:fs';
import { openMemoryFile } from '../../system/memory-file.ts';
import type { Environment } from '../settings/secrets.ts';
import type { SandboxMount } from './mounts.ts';
import { holdPath } from './policy/held-open.ts';
import { seccompProgram } from './seccomp.ts';

export type SandboxPrograms = { bwrap: string; nsenter: string };

export type WrapRequest = {
  programs: SandboxPrograms;
  /** The options of nsenter that lead into the session's network. */
  network: string[];
  mounts: SandboxMount[];
  argv: string[];
  cwd: string;
  environment: Environment;
  /** Where bubblewrap reports the sandbox's first process. */
  infoFd?: number;
};

/**
 * Spawn `argv` detached, which takes it from any terminal, with `fds` as its descriptors from 3 on and nothing of the
 * agent's in its environment. Dispose of it afterwards.
 */
export type WrappedCommand = Disposable & { argv: string[]; fds: number[] };

const ISOLATION = ['user', 'pid', 'ipc'].map((name) => `--unshare-${name}`);
// Without any capability, root could still write the kernel's settings under /proc/sys.
const KERNEL_FOLDERS = ['--dev', '/dev', '--proc', '/proc', '--remount-ro', '/proc'];

type Handover = {
  fds: number[];
  /** Each returns the number that the descriptor will have. */
  pass(fd: number): string;
  passBytes(bytes: Buffer): string;
  optionsFor(mount: SandboxMount): string[];
};

/** Collects the descriptors that bubblewrap is given. `opened` closes them. */
export function beginHandover(opened: DisposableStack): Handover {
  const fds: number[] = [];
  const pass = (fd: number): string => `${fds.push(fd) + 2}`;
  const passPath = (path: string): string => pass(opened.use(holdPath(path)).fd);
  const passBytes = (bytes: Buffer): string => pass(opened.adopt(openMemoryFile(bytes), closeSync));

  const optionsFor = (mount: SandboxMount): string[] => {
    switch (mount.kind) {
      case 'readable':
        return ['--ro-bind', mount.path, mount.path];
      case 'pinned':
      case 'guarded':
        return ['--ro-bind-fd', passPath(mount.path), mount.path];
      case 'hidden-folder':
        return ['--perms', '0555', '--tmpfs', mount.path];
      case 'scratch':
        return ['--perms', '0700', '--tmpfs', mount.path];
      case 'hidden-file':
        return ['--ro-bind', '/dev/null', mount.path];
      case 'text':
        return ['--file', passBytes(Buffer.from(mount.text)), mount.path];
      case 'writable':
        return ['--bind', mount.source, mount.path];
    }
  };
  return { fds, pass, passBytes, optionsFor };
}

export function wrapCommand(request: WrapRequest): WrappedCommand {
  using opened = new DisposableStack();
  const { fds, pass, passBytes, optionsFor } = beginHandover(opened);
  const { programs, mounts } = request;
  // A remount is slow, and its mode keeps an empty stand-in empty. Not so the folders made on the way through one.
  const isPassage = ({ kind, path }: SandboxMount): boolean =>
    kind === 'hidden-folder' && mounts.some((inner) => inner.path.startsWith(`${path}/`));
  const { pins = [], others = [] } = Object.groupBy(mounts, ({ kind }) => (kind === 'pinned' ? 'pins' : 'others'));
  const variables = Object.entries(request.environment);
  const options = [
    ...ISOLATION,
    ...['--cap-drop', 'ALL', '--seccomp', passBytes(seccompProgram())],
    ...(request.infoFd === undefined ? [] : ['--info-fd', pass(request.infoFd)]),
    ...['--ro-bind', '/', '/'],
    ...pins.flatMap(optionsFor),
    ...KERNEL_FOLDERS,
    ...others.flatMap(optionsFor),
    ...mounts.filter(isPassage).flatMap(({ path }) => ['--remount-ro', path]),
    ...['--chdir', request.cwd],
    ...variables.flatMap(([name, value]) => (value === undefined ? [] : ['--setenv', name, value])),
  ];
  // Not on the command line, which any user can read.
  const optionsFd = passBytes(Buffer.from(options.map((option) => `${option}\0`).join('')));
  const argv = [programs.nsenter, ...request.network, programs.bwrap, '--args', optionsFd, '--', ...request.argv];
  const kept = opened.move();
  return { argv, fds, [Symbol.dispose]: () => kept.dispose() };
}
