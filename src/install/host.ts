import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorMessage } from '../../protocol/text.ts';
import { compareVersions } from './versions.ts';

const MIN_GLIBC = '2.34';
const PROBE_MS = 5_000;
const STARTUP_MS = 15_000;

export type Host = { platform: string; arch: string; glibc: string | undefined };

export function currentHost(): Host {
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return { platform: process.platform, arch: process.arch, glibc: header.glibcVersionRuntime };
}

/** Why the published worker cannot run on `host`, if it cannot. */
export function hostFault({ platform, arch, glibc }: Host): string | undefined {
  if (platform !== 'linux' || arch !== 'x64') return `this machine is ${platform} ${arch}`;
  if (glibc === undefined) return 'this machine has another C library, such as musl';
  return compareVersions(glibc, MIN_GLIBC) < 0 ? `this machine has glibc ${glibc}` : undefined;
}

/** Without the loader's overrides, a check shows what the worker finds when started from any shell. */
function cleanEnvironment(): NodeJS.ProcessEnv {
  return { ...process.env, LD_LIBRARY_PATH: undefined, LD_PRELOAD: undefined, LD_AUDIT: undefined };
}

async function output(command: string, args: string[], timeout: number, signal: AbortSignal): Promise<string> {
  try {
    const options = { env: cleanEnvironment(), timeout, killSignal: 'SIGKILL' as const, signal };
    return (await promisify(execFile)(command, args, options)).stdout;
  } catch (error) {
    signal.throwIfAborted();
    const { killed, stderr } = error as { killed?: boolean; stderr?: string };
    throw new Error(killed ? `no answer within ${timeout / 1000} s` : stderr?.trim() || errorMessage(error).trim());
  }
}

export async function checkHost(signal: AbortSignal): Promise<void> {
  const fault = hostFault(currentHost());
  if (fault) {
    throw new Error(
      `the C++ worker needs Linux x64 with glibc ${MIN_GLIBC} or newer, and ${fault}. The built-in worker needs no installation`,
    );
  }
  for (const [tool, provider] of Object.entries({ bash: 'bash', flock: 'util-linux', ldd: 'libc-bin' })) {
    await output(tool, ['--version'], PROBE_MS, signal).catch((error: unknown) => {
      throw new Error(`"${tool} --version" failed (${errorMessage(error)}); install ${provider}`);
    });
  }
}

/** Proves that the worker under `tree` finds its libraries and starts. */
export async function checkStartup(tree: string, signal: AbortSignal): Promise<void> {
  const attempt = (label: string, command: string, args: string[]): Promise<string> =>
    output(command, args, STARTUP_MS, signal).catch((error: unknown) => {
      throw new Error(`startup check: "${label}" failed: ${errorMessage(error)}`);
    });

  const libraries = await attempt('ldd bin/simplex_worker', 'ldd', [join(tree, 'bin/simplex_worker')]);
  const lines = libraries.split('\n').map((line) => line.trim());
  const missing = lines.filter((line) => line.endsWith('not found') || line.includes(' not found ('));
  if (missing.length > 0) throw new Error(`startup check: the worker lacks libraries: ${missing.join('; ')}`);
  for (const library of ['libssl.so.3', 'libcrypto.so.3']) {
    if (!lines.some((line) => line.startsWith(`${library} => /`))) {
      throw new Error(`startup check: the worker does not resolve ${library}; install OpenSSL 3`);
    }
  }
  await attempt('bin/simplex run --help', join(tree, 'bin/simplex'), ['run', '--help']);
}
