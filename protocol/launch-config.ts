import { z } from 'zod';
import { osString, positiveNumber } from './field-schemas.ts';
import { kubernetesFields, kubernetesProblem } from './kubernetes.ts';

const words = z.array(osString).default([]);
export const variableNameSchema = z.string().regex(/^[A-Za-z_][A-Za-z0-9_]*$/, 'must be an environment variable name');

export const launcherKindSchema = z.enum(['builtin', 'simplex-worker', 'command', 'kubernetes']);

/** Shared by the hub's settings and launch files. */
export const launcherFields = {
  command: words,
  args: words,
  cwd: osString.default(''),
  pidFile: osString.default(''),
  dockerManagementEnv: z
    .array(variableNameSchema)
    .refine((names) => new Set(names).size === names.length, 'must not repeat a name')
    .default([]),
  ...kubernetesFields,
};

export const workerProcessFields = {
  bin: osString.default(''),
  args: words,
  connectHost: z
    .string()
    .regex(/^[^/:?#\s]*$/, 'must be a bare host name or IPv4 address')
    .default(''),
  /** A private certificate authority that the built-in worker trusts too, as PEM. */
  caFile: osString.optional(),
  threads: z.int().min(1).default(1),
  stopTimeoutMs: positiveNumber.default(15_000),
  sigtermGraceMs: positiveNumber.default(5000),
  sigkillGraceMs: positiveNumber.default(2000),
};

const originSchema = z.string().refine((text) => {
  const url = URL.parse(text);
  return url !== null && /^wss?:$/.test(url.protocol) && !url.username && !url.password && !/[?#\s]/.test(text);
}, 'must be a ws:// or wss:// URL without credentials, query or fragment');

/** Where a worker dials instead of the hub's own listeners, as through a proxy. */
export const endpointsSchema = z
  .strictObject({ events: originSchema, confirm: originSchema, tools: originSchema })
  .partial()
  .default({});

/** A launch file. Omitted keys take these defaults, not the hub's settings. */
export const launchConfigSchema = z
  .strictObject({
    management: z
      .never(
        'workers under "simplex manage" are not supported; start "simplex run" with a launcher of the kind "command"',
      )
      .optional(),
    launcher: z.strictObject({ kind: launcherKindSchema, ...launcherFields }),
    worker: z.strictObject(workerProcessFields).prefault({}),
    env: z.record(osString, osString).default({}),
    endpoints: endpointsSchema,
  })
  .superRefine(({ launcher, worker }, context) => {
    const refuse = (path: string[], message: string): void => context.addIssue({ code: 'custom', path, message });
    if (launcher.kind === 'command' && !launcher.command[0]) refuse(['launcher', 'command'], 'must name a program');
    if (launcher.kind === 'simplex-worker' && !worker.bin) refuse(['worker', 'bin'], 'must name the worker executable');
    const [field, problem = ''] = kubernetesProblem(launcher) ?? [];
    if (field) refuse(['launcher', field], problem);
    if (launcher.pidFile && !launcher.pidFile.startsWith('/')) refuse(['launcher', 'pidFile'], 'must be absolute');
  });
export type LaunchConfig = z.infer<typeof launchConfigSchema>;

export const configKindSchema = z.enum(['launch', 'worker']);
export type ConfigKind = z.infer<typeof configKindSchema>;

export const templateSourceSchema = z.enum(['default', 'deployment', 'docker', 'simplex', 'blank']);
export type TemplateSource = z.infer<typeof templateSourceSchema>;

export type ConfigFile = { kind: ConfigKind; id: string; text: string; revision: string };

/** Lines and columns count from 1. */
export type Problem = { line: number; column: number; message: string };
