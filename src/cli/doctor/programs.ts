import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import type { Settings } from '../../../protocol/settings.ts';
import { compareVersions } from '../../install/versions.ts';
import { selfCommand } from '../../system/self.ts';
import { type Finding, findingsFor } from './finding.ts';

const PROBE_MS = 10_000;
const MIN_TMUX = '3.2';
const ENGINES = ['docker', 'podman'];

/** The first line that a program prints, or why it failed. */
function probe([program = '', ...args]: string[]): Promise<{ worked: boolean; line: string }> {
  return new Promise((resolve) => {
    execFile(program, args, { timeout: PROBE_MS, killSignal: 'SIGKILL' }, (error, stdout, stderr) => {
      const why = error?.killed ? `no answer within ${PROBE_MS / 1000} s` : stderr.trim() || error?.message;
      resolve({ worked: !error, line: (error ? why : stdout.trim())?.split('\n', 1)[0] ?? '' });
    }).stdin?.end();
  });
}

export async function checkWorker({ launcher, worker }: Settings): Promise<Finding[]> {
  const { ok, fail } = findingsFor('worker');
  if (launcher.kind === 'kubernetes') return [ok(`in pods of ${launcher.image}`)];
  if (launcher.kind === 'builtin') {
    const { worked, line } = await probe([...selfCommand(), 'worker', '--help']);
    return [worked ? ok('built in') : fail(`the built-in worker does not start: ${line}`, 'install simplex-hub again')];
  }
  const [first = ''] = launcher.command;
  const isBinary = launcher.kind === 'simplex-worker' || first === '{worker_bin}';
  const program = isBinary ? worker.bin : first;
  const found = Bun.which(program, { cwd: launcher.cwd || process.cwd() });
  if (found) return [ok(found)];
  const fix = isBinary
    ? 'run "simplex-hub install-worker" and point worker.bin at its bin/simplex_worker, or use the "builtin" launcher'
    : 'install it, or correct launcher.command';
  return [fail(`${JSON.stringify(program)} is not an executable that can be found`, fix)];
}

export async function checkTmux(): Promise<Finding[]> {
  const { ok, warn } = findingsFor('tmux');
  const fix =
    process.platform === 'darwin' ? 'brew install tmux' : 'install the tmux package, as with: apt install tmux';
  if (!Bun.which('tmux')) return [warn("not on PATH; the panel's terminals need it", fix)];
  const { worked, line } = await probe(['tmux', '-V']);
  if (!worked) return [warn(`it does not start: ${line}`, fix)];
  const version = /^tmux (\d+\.\d+)/.exec(line)?.[1];
  const isOld = version !== undefined && compareVersions(version, MIN_TMUX) < 0;
  return [isOld ? warn(`${line} is too old for the panel's terminals`, `install tmux ${MIN_TMUX} or newer`) : ok(line)];
}

/** An engine is optional unless the hub's own launcher uses it. */
export async function checkContainerEngine({ launcher }: Settings): Promise<Finding[]> {
  const { ok, warn, fail } = findingsFor('containers');
  const [first = ''] = launcher.command;
  if (launcher.kind === 'kubernetes') return [];
  const isNeeded = launcher.kind === 'command' && ENGINES.includes(basename(first));
  const engines = (isNeeded ? [first] : ENGINES).filter((engine) => Bun.which(engine));
  const complain = isNeeded ? fail : warn;
  if (engines.length === 0) {
    return [complain('no engine is on PATH; only workers in containers need one', 'install Docker or Podman')];
  }

  const findings = await Promise.all(
    engines.map(async (engine) => {
      const isDocker = basename(engine) === 'docker';
      const query = isDocker
        ? ['version', '--format', '{{.Server.Version}}']
        : ['info', '--format', '{{.Version.Version}}'];
      const { worked, line } = await probe([engine, ...query]);
      const fix = isDocker
        ? 'start Docker and give your user access to it, or correct DOCKER_HOST'
        : 'see "podman info"';
      return worked ? ok(`${engine} ${line}`) : complain(`${engine} does not answer: ${line}`, fix);
    }),
  );
  const working = findings.filter(({ status }) => status === 'ok');
  return working.length > 0 ? working : findings;
}
