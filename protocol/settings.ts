import { z } from 'zod';
import { MAX_INT } from './field-schemas.ts';
import { endpointsSchema, launcherFields, launcherKindSchema, workerProcessFields } from './launch-config.ts';
import { mcpServersSchema } from './mcp.ts';
import { modelSettingsSchema } from './model-settings.ts';
import { relativePathSchema } from './session.ts';

const KIB = 1024;
const MIB = 1024 * KIB;
export const DEFAULT_TOOLS_PORT = 8801;

const between = (min: number, max: number, fallback: number) => z.int().min(min).max(max).default(fallback);
const positive = (fallback: number) => between(1, MAX_INT, fallback);
const zeroOrMore = (fallback: number) => between(0, MAX_INT, fallback);
const port = z.int().min(0).max(65535);

const sandboxPaths = z
  .array(
    z
      .string()
      .min(1)
      .refine((path) => !/^(~[^/]|\$)|\*/.test(path), 'is a plain path in which only ~/ is expanded; write it out'),
  )
  .max(256)
  .default([]);

export type HostPort = { host: string; port: number };

/** Reads `HOST:PORT` or `[IPv6]:PORT`. */
export function parseHostPort(text: string): HostPort | null {
  const [, v6, name, digits] = /^(?:\[([0-9A-Fa-f:.]+)\]|([^\s:[\]/]+)):(\d{1,5})$/.exec(text) ?? [];
  const host = v6 ?? name;
  return host && Number(digits) <= 65535 ? { host, port: Number(digits) } : null;
}

/** `hub.config.jsonc`. Every section may be left out. */
export const settingsFileSchema = z.strictObject({
  listen: z.strictObject({ host: z.string().min(1).default('127.0.0.1'), port: port.default(8800) }).prefault({}),
  publicUrl: z
    .union([z.literal(''), z.url({ protocol: /^https?$/ })], 'must be an http:// or https:// URL')
    .default(''),
  dataDir: z.string().min(1).default('~/.simplex/hub'),
  panel: z
    .strictObject({
      /** Absent: generate one. Empty: no token, on loopback only. */
      token: z
        .string()
        .regex(/^[\x21-\x7e]*$/, 'must be printable ASCII without spaces')
        .optional(),
      allowedHosts: z.array(z.string().min(1)).default([]),
      /** Where every token with the scope `send` may create sessions. */
      repositories: sandboxPaths,
      /** Push services on private hosts that any token may name. */
      pushOrigins: z
        .array(z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }))
        .max(256)
        .default([]),
    })
    .prefault({}),
  toolRequests: z
    .strictObject({
      host: z.string().default(''),
      /** Absent: the default port, or a free one if that is taken. */
      port: port.optional(),
      timeoutMs: positive(120_000),
      maxConnections: positive(128),
    })
    .prefault({}),
  worker: z
    .strictObject({
      ...workerProcessFields,
      endpoints: endpointsSchema,
      sleepAfterMs: zeroOrMore(1_800_000),
      systemPromptFile: relativePathSchema.default('prompts/coding_agent.yaml'),
      maxExchanges: positive(512),
      eventCapacity: positive(1024),
      autoCompactThreshold: zeroOrMore(0),
      maxAutoCompactions: positive(5),
      hubRemoteCall: z.boolean().default(true),
      confirmationTimeoutMs: positive(3_600_000),
      payloadCapacity: positive(256),
      signalCapacity: positive(256),
      writeCapacity: positive(256),
      initialBackoffMs: positive(250),
      maxBackoffMs: positive(10_000),
      idleTimeoutSeconds: zeroOrMore(0),
      persistence: z
        .strictObject({
          enabled: z.boolean().default(true),
          readable: z.boolean().default(false),
          /** Absent: the worker's own choice. */
          backend: z.enum(['json', 'sqlite']).optional(),
        })
        .prefault({}),
      memoryRetention: z.strictObject({ maxArchives: zeroOrMore(5) }).prefault({}),
      environment: z
        .strictObject({
          workspace: z.string().default(''),
          platform: z.string().default(''),
          software: z.array(z.string()).default([]),
        })
        .prefault({}),
    })
    .prefault({}),
  sandbox: z
    .strictObject({
      read: sandboxPaths,
      write: sandboxPaths,
      env: z
        .array(z.string().regex(/^[A-Za-z_]\w*$/, "must be a variable's name, such as NPM_TOKEN"))
        .max(256)
        .default([]),
    })
    .prefault({}),
  checkpoints: z
    .strictObject({
      inPlace: z.boolean().default(true),
      maxFileBytes: positive(10 * MIB),
      maxBytes: between(64 * KIB, Number.MAX_SAFE_INTEGER, 1024 * MIB),
      maxCount: between(4, 10_000, 200),
    })
    .prefault({}),
  landing: z.strictObject({ checkTimeoutMs: between(100, 24 * 3_600_000, 30 * 60_000) }).prefault({}),
  mcpServers: mcpServersSchema.default({}),
  providerProfiles: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
  /** What is known of models by name, over the built-in table. */
  models: modelSettingsSchema.default({}),
  /** For a session whose spec gives none. */
  budgetUsd: z.number().min(0).max(1e6).default(0),
  launcher: z.strictObject({ kind: launcherKindSchema.optional(), ...launcherFields }).prefault({}),
  mock: z
    .strictObject({
      enabled: z.boolean().default(false),
      listen: z
        .string()
        .refine((text) => parseHostPort(text) !== null, 'must be HOST:PORT')
        .default('127.0.0.1:0'),
      profile: z.string().min(1).default('mock'),
      scenario: z.string().default('auto'),
      slowMs: zeroOrMore(1500),
      toolCommand: z.string().default(''),
    })
    .prefault({}),
  subagents: z
    .strictObject({
      maxLive: between(1, 128, 16),
      maxChildren: between(1, 32, 4),
      maxDepth: between(1, 16, 3),
      startupTimeoutMs: positive(30_000),
      maxReceipts: between(1, 1000, 200),
      receiptTtlMs: positive(3_600_000),
      conversationBytes: between(4096, MAX_INT, MIB),
    })
    .prefault({}),
  limits: z
    .strictObject({
      /** 0 is no limit. */
      maxWorkers: zeroOrMore(0),
      transcriptEvents: positive(5000),
      transcriptBytes: positive(32 * MIB),
      logRingBytes: between(64, MAX_INT, 256 * KIB),
      logLines: positive(500),
      logBytes: positive(8 * MIB),
      logFiles: between(1, 100, 2),
      maxMessageBytes: positive(32 * MIB),
      pingIntervalMs: zeroOrMore(30_000),
      confirmIdentityHoldMs: zeroOrMore(15_000),
      queryTimeoutMs: positive(10_000),
      terminalPollMs: positive(10_000),
    })
    .prefault({}),
  forceKillProcessGroup: z.boolean().default(false),
});

export type SettingsFile = z.infer<typeof settingsFileSchema>;

/** Settings with the flags applied, paths made absolute and the launcher chosen. `file` is where they are kept. */
export type Settings = SettingsFile & { launcher: { kind: z.infer<typeof launcherKindSchema> }; file?: string };
