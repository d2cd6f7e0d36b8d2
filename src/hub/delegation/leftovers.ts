/** Folders under `subagents/` that no session of ours owns, such as those of the original hub's children. */

import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isSubagentId } from '../../../protocol/ids.ts';
import { asObject, asString, isObject, parseJson } from '../../../protocol/json.ts';
import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { GuardedFolder } from '../../system/guarded-folder.ts';
import { processStartTime } from '../../system/process-identity.ts';
import type { Sessions } from '../sessions/registry.ts';

const MAX_METADATA_BYTES = 1024 * 1024;

export type Leftover = { path: string; reason: string };

/** Why no child can be given a folder there, or `null`. */
export function whyBlocked(root: string): string | null {
  const stats = lstatSync(root, { throwIfNoEntry: false });
  return !stats || stats.isDirectory() ? null : `${root} is a link or a file; replace it with a folder`;
}

/** `null` only if the folder's process is proven dead, or never existed. */
function whyKept(folder: string): string | null {
  if (!lstatSync(folder).isDirectory()) return 'it is not a folder';
  const text = new GuardedFolder(folder).read('metadata.json', MAX_METADATA_BYTES);
  // A worker's log is opened before it is spawned.
  if (text === null) return existsSync(join(folder, 'logs')) ? 'nothing records which process it belongs to' : null;
  const metadata = parseJson(text);
  if (!isObject(metadata)) return 'its metadata.json cannot be read';
  if (metadata.process === null && asObject(metadata.subagent).lifecycle === 'preparing') return null;
  const { pid, pid_start_time: startTime, command, docker_management: engine } = asObject(metadata.process);
  // The folder was the container's to write, so the engine command named in it is never run.
  if (engine || basename(asString(command)) === 'docker') return 'its container may still be running';
  if (typeof pid !== 'number' || typeof startTime !== 'string') return 'its metadata.json does not identify a process';
  return processStartTime(pid) === startTime ? `its worker is still running, as pid ${pid}` : null;
}

/** Deletes the folders whose process is proven dead, and returns the others. They hold no quota and block nothing. */
export async function sweepLeftovers(root: string, sessions: Sessions): Promise<Leftover[]> {
  if (whyBlocked(root) !== null || !existsSync(root)) return [];
  const kept: Leftover[] = [];
  const isOwned = (id: string): boolean => {
    const session = sessions.find(id);
    return session !== undefined && !isStoppedSubagent(session.record);
  };
  for (const name of readdirSync(root).filter((each) => isSubagentId(each) && !isOwned(each))) {
    const path = join(root, name);
    try {
      const reason = whyKept(path);
      if (reason === null) await rm(path, { recursive: true, force: true });
      else kept.push({ path, reason });
    } catch (error) {
      if (existsSync(path)) kept.push({ path, reason: errorMessage(error) });
    }
  }
  return kept;
}
