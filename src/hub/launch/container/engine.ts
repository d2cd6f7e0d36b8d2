import { execFile } from 'node:child_process';
import { HubError } from '../../../system/errors.ts';
import type { Container } from '../../sessions/process-record.ts';

/** An engine that is creating other containers can be slow to answer. */
const ENGINE_TIMEOUT_MS = 15_000;

/** What an engine's client needs to find its engine. Only these are kept from the launch environment. */
const MANAGEMENT_VARIABLES = `DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS DOCKER_TLS_VERIFY
  DOCKER_API_VERSION DOCKER_CUSTOM_HEADERS PATH HOME USER LOGNAME SSH_AUTH_SOCK HTTP_PROXY HTTPS_PROXY NO_PROXY
  http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR SYSTEMROOT SystemRoot WINDIR USERPROFILE HOMEDRIVE
  HOMEPATH APPDATA LOCALAPPDATA PATHEXT CONTAINER_HOST CONTAINER_CONNECTION CONTAINERS_CONF CONTAINERS_STORAGE_CONF
  XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_DATA_HOME`.split(/\s+/);

export function managementEnvironment(env: Record<string, string>, extraNames: string[]): Record<string, string> {
  const names = new Set([...MANAGEMENT_VARIABLES, ...extraNames]);
  return Object.fromEntries(Object.entries(env).filter(([name]) => names.has(name)));
}

/** `failure` is `null` on success, and otherwise what the client said. */
export type EngineReply = { stdout: string; failure: string | null };

export function askEngine({ executable, cwd, env }: Container, args: string[]): Promise<EngineReply> {
  const options = { cwd, env, timeout: ENGINE_TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
  return new Promise((resolve) => {
    execFile(executable, args, options, (error, stdout, stderr) => {
      const silent = error?.killed ? `no answer in ${ENGINE_TIMEOUT_MS} ms` : error?.message;
      resolve({ stdout: stdout.trim(), failure: silent === undefined ? null : stderr.trim().slice(0, 500) || silent });
    });
  });
}

/** An `idle` container exists without running: it is about to start, or has ended. */
export type Inspection = { state: 'running' | 'idle' | 'absent' } | { state: 'unknown'; reason: string };

export async function inspect(container: Container): Promise<Inspection> {
  const { stdout, failure } = await askEngine(container, ['inspect', '--format', '{{.State.Running}}', container.name]);
  if (failure === null && stdout === 'true') return { state: 'running' };
  if (failure === null && stdout === 'false') return { state: 'idle' };
  if (failure !== null && /no such (object|container)/i.test(failure)) return { state: 'absent' };
  return { state: 'unknown', reason: failure ?? `unexpected answer "${stdout.slice(0, 100)}"` };
}

/** A container is known by name alone, so one must not be started where its fate could not be told from another's. */
export async function requireFreeName(container: Container): Promise<void> {
  const found = await inspect(container);
  if (found.state === 'unknown')
    throw new HubError('start_failed', `cannot reach the container engine: ${found.reason}`);
  if (found.state === 'running') {
    throw new HubError('start_failed', `a container named ${container.name} is running; remove it or change --name`);
  }
}
