import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import type { Container } from './process-record.ts';

const ENGINE_TIMEOUT_MS = 2000;
const CONTAINER_NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,200}$/;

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

/** The container's name, if the command is `docker run` or `podman run` with one. */
export function containerNameIn(argv: string[]): string | null {
  const [program = '', verb] = argv;
  if (!['docker', 'podman'].includes(basename(program)) || verb !== 'run') return null;
  const at = argv.findIndex((word) => word === '--name' || word.startsWith('--name='));
  const name = argv[at] === '--name' ? argv[at + 1] : argv[at]?.slice('--name='.length);
  return name !== undefined && CONTAINER_NAME.test(name) ? name : null;
}

export type EngineReply = { ok: boolean; stdout: string; missing: boolean };

export function askEngine({ executable, cwd, env }: Container, args: string[]): Promise<EngineReply> {
  return new Promise((resolve) => {
    execFile(executable, args, { cwd, env, timeout: ENGINE_TIMEOUT_MS }, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout: stdout.trim(), missing: /no such (object|container)/i.test(stderr) }),
    );
  });
}
