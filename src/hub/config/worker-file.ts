import { z } from 'zod';
import { positiveNumber } from '../../../protocol/field-schemas.ts';
import { asObject } from '../../../protocol/json.ts';
import { type Endpoints, relativePathSchema } from '../../../protocol/session.ts';
import { readYamlSource } from '../../system/yaml-source.ts';
import { type Checked, explain, notOneOf, type Path, problemAt } from './problems.ts';
import { setYamlValues, type YamlChange } from './yaml-edit.ts';

export const MARKERS = {
  events: '{{hub.events_endpoint}}',
  confirm: '{{hub.confirm_endpoint}}',
  tools: '{{hub.tools_endpoint}}',
  directory: '{{session.directory}}',
};
/** What a worker waits for a confirmation when its file does not say. */
export const WORKER_DEFAULT_TIMEOUT_MS = 120_000;

const remote = z.object({ endpoint: z.unknown(), timeout_ms: positiveNumber }).partial();

/** The part of a worker's YAML that the hub relies on. The rest is the worker's business. */
const workerFileSchema = z
  .object({
    providers: z.record(z.string(), z.unknown()).default({}),
    driver_model: z.string().optional(),
    modality_assist_model: z.string().optional(),
    acp: z
      .object({ command: z.array(z.string()).min(1), model: z.unknown().optional(), plan: z.unknown().optional() })
      .optional(),
    client: z.object({ endpoint: z.unknown().optional() }),
    security: z.object({ confirmation: remote.optional() }).optional(),
    hub_remote_call: remote.optional(),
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

/** A start overwrites the endpoints whatever they hold, so only the library looks at them. */
const libraryFileSchema = workerFileSchema.superRefine(({ client, security, hub_remote_call }, context) => {
  const endpoints: [Path, unknown, string][] = [
    [['client'], client.endpoint, MARKERS.events],
    [['security', 'confirmation'], security?.confirmation?.endpoint, MARKERS.confirm],
    [['hub_remote_call'], hub_remote_call?.endpoint, MARKERS.tools],
  ];
  for (const [section, value, marker] of endpoints) {
    if (value === undefined || value === marker || (typeof value === 'string' && /^wss?:\/\/\S+$/.test(value)))
      continue;
    const message = `must be "${marker}", with the quotes, or a ws(s):// URL`;
    context.addIssue({ code: 'custom', path: [...section, 'endpoint'], message });
  }
});

export type WorkerFields = z.infer<typeof workerFileSchema>;
export type WorkerFile = { text: string; plain: unknown; fields: WorkerFields };

export function checkWorkerFile(source: string, place: 'library' | 'session' = 'session'): Checked<WorkerFile> {
  const text = source.replace(/^\uFEFF/, '');
  const reading = readYamlSource(text);
  if (reading.fault) {
    const { offset, cause, detail = cause } = reading.fault;
    return { problems: [problemAt(text, offset, detail)] };
  }
  const { value: plain, offsetOf } = reading;
  const schema = place === 'library' ? libraryFileSchema : workerFileSchema;
  const parsed = schema.safeParse(plain);
  if (parsed.success) return { value: { text, plain, fields: parsed.data }, problems: [] };
  const issues = explain(schema, parsed.error.issues);
  return { problems: issues.map(({ path, message }) => problemAt(text, offsetOf(path), message)) };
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
export function refreshManagedFields({ text, fields }: WorkerFile, managed: ManagedFields): string | null {
  const wanted: YamlChange[] = [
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
  const refreshed = setYamlValues(text, wanted);
  return refreshed === text ? null : refreshed;
}
