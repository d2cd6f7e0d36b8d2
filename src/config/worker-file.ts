import { type Document, isNode, parseDocument } from 'yaml';
import { z } from 'zod';
import { asObject } from '../../protocol/json.ts';
import { type Endpoints, relativePathSchema } from '../../protocol/session.ts';
import { errorMessage } from '../../protocol/text.ts';
import { type Checked, explain, notOneOf, type Path, problemAt } from './problems.ts';

export const MARKERS = {
  events: '{{hub.events_endpoint}}',
  confirm: '{{hub.confirm_endpoint}}',
  tools: '{{hub.tools_endpoint}}',
  directory: '{{session.directory}}',
};
/** What a worker waits for a confirmation when its file does not say. */
export const WORKER_DEFAULT_TIMEOUT_MS = 120_000;

const millis = z.int().min(1).max(2147483647);
const endpoint = (marker: string) =>
  z.string().refine((text) => text === marker || /^wss?:\/\/\S+$/.test(text), `must be "${marker}" or a ws(s):// URL`);
const remote = (marker: string) => z.object({ endpoint: endpoint(marker), timeout_ms: millis }).partial();

/** The part of a worker's YAML that the hub relies on. The rest is the worker's business. */
const workerFileSchema = z
  .object({
    providers: z.record(z.string(), z.unknown()).default({}),
    driver_model: z.string().optional(),
    modality_assist_model: z.string().optional(),
    acp: z.object({ command: z.array(z.string()).min(1) }).optional(),
    client: z.object({ endpoint: endpoint(MARKERS.events).optional() }),
    security: z.object({ confirmation: remote(MARKERS.confirm).optional() }).optional(),
    hub_remote_call: remote(MARKERS.tools).optional(),
    worker: z.looseObject({ environment: z.looseObject({ workspace: z.string().optional() }).optional() }).optional(),
    persistence: z.looseObject({
      state: relativePathSchema.default('state'),
      memory: relativePathSchema.default('memory'),
    }),
  })
  .superRefine((file, context) => {
    const refuse = (path: Path, message: string): void => context.addIssue({ code: 'custom', path, message });
    if (file.driver_model === undefined && !file.acp) refuse(['driver_model'], 'must name one of the providers');
    for (const role of ['driver_model', 'modality_assist_model'] as const) {
      const name = file[role];
      if (name === undefined) continue;
      const { model } = asObject(file.providers[name]);
      if (!Object.hasOwn(file.providers, name)) refuse([role], notOneOf('provider', name, Object.keys(file.providers)));
      else if (typeof model !== 'string' || model === '') refuse(['providers', name, 'model'], 'must name a model');
    }
  });

export type WorkerFile = { document: Document; fields: z.infer<typeof workerFileSchema>; usesCrlf: boolean };

function offsetOf(document: Document, path: Path): number {
  const node = document.getIn(path, true);
  if (isNode(node) && node.range) return node.range[0];
  return path.length === 0 ? 0 : offsetOf(document, path.slice(0, -1));
}

export function checkWorkerFile(source: string): Checked<WorkerFile> {
  const text = source.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  const document = parseDocument(text, { prettyErrors: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error) return { problems: [problemAt(text, error.pos[0], error.message)] };
  let plain: unknown;
  try {
    plain = document.toJS({ maxAliasCount: 100 });
  } catch (cause) {
    return { problems: [problemAt(text, 0, errorMessage(cause))] };
  }
  const parsed = workerFileSchema.safeParse(plain);
  if (parsed.success)
    return { value: { document, fields: parsed.data, usesCrlf: source.includes('\r\n') }, problems: [] };
  const issues = explain(workerFileSchema, parsed.error.issues);
  return { problems: issues.map(({ path, message }) => problemAt(text, offsetOf(document, path), message)) };
}

export type ManagedFields = {
  endpoints: Endpoints;
  directory: string;
  toolsTimeoutMs: number;
  mock: { profile: string; baseUrl: string } | null;
};

/**
 * The file's text with the fields that the hub owns brought up to date, or `null` if they already are. Comments and
 * other keys stay, and an optional section that was left out is not added.
 */
export function refreshManagedFields(
  { document, fields, usesCrlf }: WorkerFile,
  managed: ManagedFields,
): string | null {
  const wanted: [Path, unknown][] = [
    [['client', 'endpoint'], managed.endpoints.events],
    [['persistence', 'directory'], managed.directory],
  ];
  if (fields.security?.confirmation) wanted.push([['security', 'confirmation', 'endpoint'], managed.endpoints.confirm]);
  if (fields.hub_remote_call) {
    wanted.push([['hub_remote_call', 'endpoint'], managed.endpoints.tools]);
    wanted.push([['hub_remote_call', 'timeout_ms'], fields.hub_remote_call.timeout_ms ?? managed.toolsTimeoutMs]);
  }
  if (managed.mock && fields.driver_model === managed.mock.profile) {
    wanted.push([['providers', managed.mock.profile, 'endpoint', 'base_url'], managed.mock.baseUrl]);
  }
  const outdated = wanted.filter(([path, value]) => document.getIn(path) !== value);
  if (outdated.length === 0) return null;
  for (const [path, value] of outdated) document.setIn(path, value);
  const text = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return usesCrlf ? text.replaceAll('\n', '\r\n') : text;
}
