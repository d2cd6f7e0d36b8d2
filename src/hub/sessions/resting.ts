import { isStoppedSubagent } from '../../../protocol/subagents.ts';
import { isAlive } from './process-record.ts';
import type { SessionRecord } from './session.ts';

/**
 * Whether a record shows nothing that the hub has still to do. Only such a session is left out of `Sessions.inUse`, so
 * whatever a start resumes through that must be named here, or in `SessionRows.withUnfinishedRows`.
 */
export function isAtRest(record: SessionRecord): boolean {
  const { process, parent, deleting, pendingEdits, hold, archived, checkout, tracking } = record;
  const unfinished = [
    isAlive(process),
    parent !== null && !isStoppedSubagent(record),
    deleting,
    pendingEdits.length > 0,
    hold?.reason === 'failed',
    archived && checkout?.state === 'ready',
    tracking?.restoring,
    tracking?.openRequest,
  ];
  return !unfinished.some(Boolean);
}
