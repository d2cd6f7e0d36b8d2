import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { CLAIM_PATH } from '../../../../protocol/kubernetes.ts';
import { readTextFile } from '../../../system/files.ts';
import { replaceUserFile } from '../../../system/replace-file.ts';
import type { SessionState } from '../../sessions/session.ts';

export const CONTAINER = 'worker';
export const HUB_LABEL = 'simplex-hub/hub';
export const SESSION_LABEL = 'simplex-hub/session';
/** On a pod: the name of the claim that it mounts. A subagent's is its parent's. */
export const CLAIM_LABEL = 'simplex-hub/claim';
/** On a pod: which of the session's starts made it. */
export const START_ANNOTATION = 'simplex-hub/start';

/** Made on first use. A backup leaves it out, so a hub that starts on a copy never takes the original's pods. */
export function hubLabelOf(dataDir: string): string {
  const path = join(dataDir, 'kubernetes.id');
  const kept = readTextFile(path, 4096)?.trim() ?? '';
  if (/^[0-9a-f]{12}$/.test(kept)) return kept;
  const made = randomBytes(6).toString('hex');
  replaceUserFile(path, `${made}\n`);
  return made;
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 10);
}

/** An id may be longer than a label's value, and begin or end in what that may not. */
export function sessionLabelOf(id: string): string {
  if (/^[A-Za-z0-9]([\w-]{0,61}[A-Za-z0-9])?$/.test(id)) return id;
  return `${id.replace(/^[_-]+/, '').slice(0, 51) || 'x'}-${digest(id)}`;
}

/** The same at every start, so that the API server itself refuses a second pod of one session. */
export function objectNameOf(hub: string, { id, record }: SessionState): string {
  const slug = id.toLowerCase().replaceAll('_', '-').slice(0, 40);
  return `simplex-${slug}-${digest(`${hub} ${id} ${record.createdAt}`)}`;
}

/** A subagent is never started again, so its state goes with its pod. */
export function stateFolderOf({ record }: SessionState): string {
  return record.parent ? '/tmp/simplex-subagent' : `${CLAIM_PATH}/session`;
}
