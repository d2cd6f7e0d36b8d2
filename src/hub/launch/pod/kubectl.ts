/** The only place where the hub asks the API server. `kubectl` brings every kind of login with it. */
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import pLimit from 'p-limit';
import { z } from 'zod';
import { parseJson } from '../../../../protocol/json.ts';
import type { KubernetesSettings } from '../../../../protocol/kubernetes.ts';
import { HubError, systemCode } from '../../../system/errors.ts';
import type { Cluster } from '../../sessions/pod-record.ts';

const TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const OWN_NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';
/** Each call is a process of some 50 MB, so the bound is the machine's and not a hub's. */
const inTurn = pLimit(8);

/** `reason` is the server's, such as `NotFound`; `null` if there was no answer from it. */
export class ClusterError extends Error {
  constructor(
    message: string,
    readonly reason: string | null,
  ) {
    super(message);
  }
}

export function clusterErrorOf(stderr: string): ClusterError {
  const lines = stderr.split('\n').filter((line) => line.trim() && !/^([EWI]\d{4} |Warning:)/.test(line));
  const said = lines.join(' ').slice(0, 2000);
  const [, reason, message] = /^Error from server(?: \((\w+)\))?: (.*)/s.exec(said) ?? [];
  const isAway = reason === undefined || /Timeout|Unavailable|InternalError|TooManyRequests/.test(reason);
  if (message) return new ClusterError(message, isAway ? null : reason);
  if (/^The .* is invalid/.test(said)) return new ClusterError(said, 'Invalid');
  return new ClusterError(said.replace(/^error: /, ''), /must be logged in/.test(said) ? 'Unauthorized' : null);
}

/** Without a context, kubectl uses the service account of the pod that the hub is in. */
export function kubectlArgv({ context }: Pick<Cluster, 'context'>, args: string[]): string[] {
  return ['kubectl', ...(context ? [`--context=${context}`] : []), ...args];
}

export function kubectl(cluster: Pick<Cluster, 'context'>, args: string[], input = ''): Promise<string> {
  const [program = '', ...words] = kubectlArgv(cluster, args);
  const options = { timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: MAX_OUTPUT_BYTES } as const;
  const call = (): Promise<string> =>
    new Promise((resolve, reject) => {
      const child = execFile(program, words, options, (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        if (systemCode(error) === 'ENOENT')
          return reject(new ClusterError("there is no kubectl on the hub's PATH", 'NoClient'));
        reject(clusterErrorOf(error.killed ? `no answer within ${TIMEOUT_MS / 1000} s` : stderr || error.message));
      });
      // Its exit says why it did not read.
      child.stdin?.on('error', () => {}).end(input);
    });
  return inTurn(call);
}

export function pathIn({ namespace }: Cluster, resource: string, query: Record<string, string> = {}): string {
  const search = new URLSearchParams(query).toString();
  return `/api/v1/namespaces/${namespace}/${resource}${search && `?${search}`}`;
}

function unlessAbsent<Result>(call: Promise<Result>): Promise<Result | null> {
  return call.catch((error: unknown) => {
    if (error instanceof ClusterError && error.reason === 'NotFound') return null;
    throw error;
  });
}

/** Raw paths cost one request each, with no discovery. `null` if there is no such thing. */
export function getText(cluster: Cluster, resource: string, query?: Record<string, string>): Promise<string | null> {
  return unlessAbsent(kubectl(cluster, ['get', '--raw', pathIn(cluster, resource, query)]));
}

export async function getObject<Shape>(
  cluster: Cluster,
  resource: string,
  schema: z.ZodType<Shape>,
  query?: Record<string, string>,
): Promise<Shape | null> {
  const text = await getText(cluster, resource, query);
  return text === null ? null : schema.parse(parseJson(text));
}

/** The object goes in on standard input, so nothing of it is in an argv. */
export async function createObject(cluster: Cluster, resource: string, object: object, query = {}): Promise<void> {
  const path = pathIn(cluster, resource, { fieldValidation: 'Strict', ...query });
  await kubectl(cluster, ['create', '--raw', path, '-f', '-'], JSON.stringify(object));
}

/** It does not wait for the object to go. */
export async function deleteObject(cluster: Cluster, resource: string, query?: Record<string, string>): Promise<void> {
  await unlessAbsent(kubectl(cluster, ['delete', '--raw', pathIn(cluster, resource, query)]));
}

const kubeconfigSchema = z.object({
  'current-context': z.string().default(''),
  contexts: z.array(z.object({ name: z.string(), context: z.object({ namespace: z.string().optional() }) })).nullish(),
});

/** Names the context and namespace outright, so that a later `kubectl config use-context` loses no pod. */
export async function resolveCluster(given: Pick<KubernetesSettings, 'context' | 'namespace'>): Promise<Cluster> {
  const config = kubeconfigSchema.parse(parseJson(await kubectl({ context: '' }, ['config', 'view', '-o', 'json'])));
  const context = given.context ?? config['current-context'];
  const found = config.contexts?.find(({ name }) => name === context);
  if (found) return { context, namespace: given.namespace ?? (found.context.namespace || 'default') };
  if (!context && existsSync(OWN_NAMESPACE_FILE)) {
    return { context, namespace: given.namespace ?? readFileSync(OWN_NAMESPACE_FILE, 'utf8').trim() };
  }
  const names = config.contexts?.map(({ name }) => name).join(', ');
  const advice = names ? `set launcher.context to one of: ${names}` : 'set KUBECONFIG where the hub starts';
  throw new HubError(
    'start_failed',
    `kubectl has no ${context ? `context "${context}"` : 'current context'}; ${advice}`,
  );
}
