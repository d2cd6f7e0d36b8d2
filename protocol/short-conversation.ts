import type { OutcomeReport } from './event-reports.ts';

/** The wire has no status for a compaction that was not needed, so it ends as `failed`, with an error that starts so. */
export const TOO_SHORT_TO_COMPACT = 'The conversation is too short to compact';

/** Such a run is no failure to a person: nothing went wrong, and nothing needs mending. */
export function isNothingToCompact({ failure, error }: Pick<OutcomeReport, 'failure' | 'error'>): boolean {
  return failure?.operation === 'compact' && error.startsWith(TOO_SHORT_TO_COMPACT);
}
