import { isInFlight } from '../../../protocol/requests.ts';
import type { SessionState } from './session.ts';

/** A request that was sent counts before its worker has said that it runs. */
export function isInRun({ live, requests }: SessionState): boolean {
  return live.activeRunId !== null || requests.some(isInFlight);
}
