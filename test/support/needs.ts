/** What tests need beyond npm. A test that lacks something is left out and listed at the end; under CI it fails. */

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { TestRunner } from 'vitest';
import { ROOT } from './binary.ts';

/** The agents need Node 22, which scripts/test fetches if the machine's own is older. */
export const AGENT_PATH = `${ROOT}node_modules/.cache/conda-node22/bin:${process.env.PATH}`;
const NODE_22_OR_FAIL = 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)';

const installed = (program) => Bun.which(program, { PATH: `${process.env.PATH}:/usr/sbin` }) !== null;
const succeeds = (program, ...args) => spawnSync(program, args, { stdio: 'ignore' }).status === 0;
const hasNewNode = () => AGENT_PATH.split(':').some((folder) => succeeds(`${folder}/node`, '-e', NODE_22_OR_FAIL));
const debian = (program, name = program) => ({ isMet: () => installed(program), how: `sudo apt-get install ${name}` });

/** The first release, whose stored data and running workers every later one must take over. */
export const RELEASED_COMMIT = '005e4c1';

const NEEDS = {
  actionlint: { isMet: () => installed('actionlint'), how: 'put actionlint on PATH, or micromamba to fetch it' },
  agents: {
    isMet: () => ['claude-agent-acp', 'codex-acp', 'gemini', 'opencode'].every(installed) && hasNewNode(),
    how: 'run scripts/test with a network, and with Node 22 or micromamba, and it fetches the four agents',
  },
  bubblewrap: {
    isMet: () => succeeds('bwrap', '--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true'),
    how: 'sudo apt-get install bubblewrap, on a system that allows user namespaces',
  },
  chromium: debian('chromium'),
  codesign: {
    isMet: () => ['codesign', 'micromamba'].some(installed),
    how: 'put codesign on PATH, or micromamba to fetch one',
  },
  containers: {
    isMet: () => process.getuid() === 0 && ['podman', 'runc', 'catatonit', 'docker', 'tmux', 'ps'].every(installed),
    how: 'run as root, with podman, runc, catatonit, docker.io, tmux and procps installed',
  },
  curl: debian('curl'),
  docker: debian('docker', 'docker.io'),
  fish: debian('fish'),
  flock: debian('flock', 'util-linux'),
  gh: debian('gh'),
  git: debian('git'),
  history: {
    isMet: () => succeeds('git', '-C', ROOT, 'cat-file', '-e', `${RELEASED_COMMIT}^{commit}`),
    how: 'use a clone with its whole history: git fetch --unshallow',
  },
  kubernetes: {
    isMet: () =>
      ['etcd', 'kube-apiserver', 'kubelet', 'kubectl', 'containerd', 'runc', 'busybox', 'ip', 'iptables'].every(
        installed,
      ) &&
      existsSync('/usr/lib/cni/ptp') &&
      process.getuid() === 0 &&
      succeeds('unshare', '--net', '--mount', '--pid', '--fork', '--mount-proc', 'true'),
    how: 'run scripts/test as root with micromamba on PATH, where namespaces may be made, and it fetches a cluster',
  },
  less: debian('less'),
  llamaCpp: { isMet: () => installed('llama-server'), how: 'put llama-server on PATH, or micromamba to fetch it' },
  mount: {
    isMet: () => succeeds('unshare', '-rm', 'mount', '-t', 'tmpfs', 'tmpfs', tmpdir()),
    how: 'run where `unshare -rm` may mount a tmpfs, as root may',
  },
  nginx: debian('nginx', 'nginx-light'),
  npm: debian('npm'),
  offline: {
    isMet: () => Object.keys(networkInterfaces()).join() === 'lo',
    how: 'sudo apt-get install bubblewrap, on a system that allows user namespaces',
  },
  ollama: { isMet: () => installed('ollama'), how: 'put ollama on PATH, or micromamba to fetch it' },
  openssl: debian('openssl'),
  pip: debian('pip3', 'python3-pip'),
  python: debian('python3'),
  root: { isMet: () => process.getuid() === 0 && installed('setpriv'), how: 'run as root, to act as other users too' },
  shellcheck: debian('shellcheck'),
  strace: {
    isMet: () => succeeds('strace', 'true'),
    how: 'sudo apt-get install strace, on a system that allows ptrace',
  },
  systemd: debian('systemd-analyze', 'systemd'),
  tmux: debian('tmux'),
  vi: debian('vi', 'vim-tiny'),
  zsh: debian('zsh'),
};

export const has = (name) => NEEDS[name].isMet();

/** Call it in a test, or in a helper that a test calls. At the top of a file it speaks for the whole file. */
export function needs(...names) {
  const missing = names.filter((name) => !NEEDS[name].isMet()).map((name) => `${name}: ${NEEDS[name].how}`);
  if (missing.length === 0) return;
  if (process.env.CI) throw new Error(`Nothing may be left out when CI is set. This needs ${missing.join('; ')}`);
  const test = TestRunner.getCurrentTest();
  const task = test ?? TestRunner.getCurrentSuite().file;
  task.meta.missing = [...(task.meta.missing ?? []), ...missing];
  if (test) test.context.skip(`needs ${names.join(', ')}`);
  else task.mode = 'skip';
}
