/** Whether confinement really works here. Anything but a clear yes is a no. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { SandboxReport } from '../../../protocol/confinement.ts';
import { errorMessage } from '../../../protocol/text.ts';
import type { SandboxMount } from './mounts.ts';
import { openNetworkNamespace } from './namespace.ts';
import { type SandboxPrograms, wrapCommand } from './wrap.ts';

const PROBE_TIMEOUT_MS = 10_000;

export type ProbeResult = { programs: SandboxPrograms } | { problem: string; fix: string };

/** Each success prints a word. Only the allowed ones should. */
const ATTEMPTS = `
read -r _ < "$2/secret" && echo read
echo > "$2/outside" && echo write
echo > "$2/work/guarded" && echo guarded-write
echo > "/dev/tcp/127.0.0.1/$1" && echo connection
echo > "$2/work/allowed" && echo allowed
while read -r name value _; do
  case $name$value in Seccomp:2 | CapEff:0000000000000000 | NoNewPrivs:1) echo "$name";; esac
done < /proc/self/status`;
const EXPECTED = ['allowed', 'CapEff:', 'NoNewPrivs:', 'Seccomp:'];

const APPARMOR_FIX =
  'AppArmor restricts user namespaces here. Allow them to bubblewrap: sudo apt install apparmor-profiles && ' +
  'sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && ' +
  'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict';
const CONTAINER_FIX =
  'This container forbids user namespaces or mounts in them. Start it with --security-opt seccomp=unconfined ' +
  '--security-opt apparmor=unconfined and --security-opt systempaths=unconfined (Podman: unmask=ALL), ' +
  'or let the container be the sandbox and use Approve mode';
const POD_FIX =
  "A pod of the restricted level forbids the sandbox's namespaces, so let the pod be the sandbox and use Approve mode";
const GENERAL_FIX =
  'Use bubblewrap 0.10 or newer, or an updated package of your distribution, and allow user namespaces: ' +
  'sysctl user.max_user_namespaces must be above 0 and, where it exists, kernel.unprivileged_userns_clone 1';

function likelyFix(): string {
  if (process.env.KUBERNETES_SERVICE_HOST) return POD_FIX;
  if (['/.dockerenv', '/run/.containerenv'].some(existsSync)) return CONTAINER_FIX;
  const restriction = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
  return existsSync(restriction) && readFileSync(restriction, 'utf8').trim() === '1' ? APPARMOR_FIX : GENERAL_FIX;
}

async function tryForbiddenThings(programs: SandboxPrograms, bash: string, onUnderWay: () => void): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const opening = openNetworkNamespace(programs, ['/bin/sh', '-c', 'echo $$; read -r _']);
  const network = cleanup.use(await opening);
  const folder = realpathSync(mkdtempSync('/tmp/simplex-probe-'));
  cleanup.defer(() => rmSync(folder, { recursive: true, force: true }));
  const [secret, work, guarded] = [join(folder, 'secret'), join(folder, 'work'), join(folder, 'work/guarded')];
  mkdirSync(work);
  for (const file of [secret, guarded]) writeFileSync(file, 'probe\n');
  const listener = Bun.listen({ hostname: '127.0.0.1', port: 0, socket: { data() {} } });
  cleanup.defer(() => listener.stop(true));

  const mounts: SandboxMount[] = [
    { kind: 'hidden-file', path: secret },
    { kind: 'writable', path: work, source: work },
    { kind: 'guarded', path: guarded },
  ];
  const argv = [bash, '--norc', '-c', ATTEMPTS, 'probe', `${listener.port}`, folder];
  const request = { programs, network: network.entrance, mounts, argv, cwd: folder, environment: {} };
  const wrapped = cleanup.use(wrapCommand(request));
  const [program = '', ...words] = wrapped.argv;
  const child = spawn(program, words, { cwd: '/', env: {}, stdio: ['ignore', 'pipe', 'pipe', ...wrapped.fds] });
  onUnderWay();
  const outputs = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ''));
  const [[said = '', complaint = '']] = await Promise.all([Promise.all(outputs), once(child, 'exit')]);

  const seen = said.split('\n').filter(Boolean);
  const forbidden = seen.filter((word) => !EXPECTED.includes(word));
  if (forbidden.length > 0) throw new Error(`it let a forbidden ${forbidden.join(', ')} through`);
  if (seen.length === 0) throw new Error(complaint.trim() || 'it ran nothing');
  const missing = EXPECTED.filter((word) => !seen.includes(word));
  if (missing.length > 0) throw new Error(`it failed these checks: ${missing.join(' ')}`);
}

/** Never rejects. After `onUnderWay` it needs nothing more of this thread until its result. */
export async function probeSandbox(onUnderWay: () => void = () => {}): Promise<ProbeResult> {
  if (process.platform !== 'linux') {
    return { problem: 'the sandbox needs Linux', fix: 'Run the worker in a Linux container' };
  }
  const [bwrap, nsenter, bash] = ['bwrap', 'nsenter', 'bash'].map((name) => Bun.which(name));
  const missing = (program: string, name: string): ProbeResult => ({
    problem: `${program} is not on PATH`,
    fix: process.env.KUBERNETES_SERVICE_HOST ? POD_FIX : `Install the ${name} package, as with: apt install ${name}`,
  });
  if (!bwrap) return missing('bwrap', 'bubblewrap');
  if (!nsenter) return missing('nsenter', 'util-linux');
  if (!bash) return missing('bash', 'bash');

  const programs = { bwrap, nsenter };
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => late.reject(new Error('it did not answer in time')), PROBE_TIMEOUT_MS);
  try {
    await Promise.race([tryForbiddenThings(programs, bash, onUnderWay), late.promise]);
    return { programs };
  } catch (error) {
    return { problem: `bubblewrap does not work here: ${errorMessage(error).slice(0, 500)}`, fix: likelyFix() };
  } finally {
    clearTimeout(timer);
  }
}

export function sandboxReportOf(result: ProbeResult): SandboxReport {
  if ('programs' in result) return { available: true };
  const next = result.fix === POD_FIX ? '' : ' Then restart the worker.';
  return { available: false, reason: `${result.problem}. ${result.fix}.${next}` };
}
