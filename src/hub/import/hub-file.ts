import { join } from 'node:path';
import { z } from 'zod';
import { isId, isSubagentId } from '../../../protocol/ids.ts';
import { asObject, asString, isTooDeep } from '../../../protocol/json.ts';
import { HubError } from '../../system/errors.ts';
import { readTextFile } from '../../system/files.ts';
import { checkJsonc } from '../config/jsonc.ts';
import { describeProblems } from '../config/problems.ts';

const MAX_HUB_FILE_BYTES = 256 * 1024 * 1024;

const words = z.array(z.string());
/** Epoch ms; `null` for a time that is absent or unreadable. */
export const timeSchema = z.string().transform(Date.parse).pipe(z.number()).nullable().catch(null);

const processSchema = z.object({
  pid: z.int().min(1).nullable().default(null),
  pid_start_time: z.string().nullable().default(null),
  started_at: timeSchema,
  state: z.enum(['stopped', 'starting', 'running', 'stopping', 'exited', 'failed']),
  command: z.string().catch(''),
  args: words.catch([]),
  cwd: z.string().catch(''),
  pid_file: z.string().nullable().catch(null),
  docker_management: z
    .object({
      executable: z.string(),
      cwd: z.string(),
      name: z.string(),
      env: z.record(z.string(), z.string()),
      passThrough: words.default([]),
    })
    .nullish(),
});

const sessionSchema = z.object({
  id: z.string(),
  token: z.string().nullish(),
  spec: z
    .record(z.string(), z.unknown())
    .refine((spec) => !isTooDeep(spec), 'is nested too deeply')
    .nullish(),
  created_at: timeSchema,
  lifecycle_id: z.string().catch(''),
  process: processSchema.nullish(),
});

export type SavedProcess = z.infer<typeof processSchema>;
export type SavedSession = z.infer<typeof sessionSchema>;
export type HubFile = { sessions: SavedSession[]; skipped: string[] };

const isUsable = (id: unknown): boolean => typeof id === 'string' && isId(id) && !isSubagentId(id);

/** An entry that the original hub would skip for its id is set aside before the rest is checked. */
const hubFileSchema = z.object({
  sessions: z.array(
    z.preprocess(
      (entry) => (isUsable(asObject(entry).id) ? entry : { id: asString(asObject(entry).id) }),
      sessionSchema,
    ),
  ),
});

/** Reads the original hub's list of sessions. Reading a damaged one as empty would lose their tokens for good. */
export function readHubFile(dataDir: string): HubFile {
  const path = join(dataDir, 'hub.json');
  const checked = checkJsonc(readTextFile(path, MAX_HUB_FILE_BYTES) ?? '', hubFileSchema);
  const advice = 'nothing was imported; repair the file, or move it away to start without its sessions';
  if (!checked.value)
    throw new HubError('invalid_configuration', `${describeProblems(path, checked.problems)}; ${advice}`);

  const byId = new Map<string, SavedSession>();
  const skipped: string[] = [];
  for (const session of checked.value.sessions) {
    if (isUsable(session.id) && !byId.has(session.id)) byId.set(session.id, session);
    else skipped.push(JSON.stringify(session.id));
  }
  return { sessions: [...byId.values()], skipped };
}
