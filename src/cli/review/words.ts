/** Words and exit codes that the commands about a task's changes share. */

import type { Checkpoint } from '../../../protocol/changes.ts';
import { type LandingView, UNMARKED_CONFLICT_ADVICE } from '../../../protocol/changes.ts';
import { revealHidden } from '../../../protocol/text.ts';

export const REVIEW_EXIT = { conflict: 3, checkFailed: 4, blocked: 5, needsConsent: 6 } as const;

/** For conflicts that the agent has been handed, and that are still there. */
export function unresolvedLines({ unresolved, hasUnmarked }: LandingView, update: string): string[] {
  return [
    'the agent left the conflicts in place in:',
    ...fileLines(unresolved),
    ...(hasUnmarked ? [UNMARKED_CONFLICT_ADVICE] : []),
    `Resolve them in the checkout, send the agent a message that says how, or ask it again: ${update}`,
  ];
}

/** No file's name can drive the terminal, or pass for a line of its own. */
export function changedFileName(path: string): string {
  return revealHidden(path).replaceAll('\n', '⟨U+000A⟩');
}

export function fileLines(paths: string[]): string[] {
  return paths.map((path) => `  ${changedFileName(path)}`);
}

/** The checkpoints from before each run that began, oldest first. */
export function runOpenings(checkpoints: Checkpoint[]): Checkpoint[] {
  return checkpoints.filter(({ reason, runId }) => reason === 'before-run' && runId !== null);
}

export function requireCheckpoint(checkpoints: Checkpoint[], given: string, listing: string): Checkpoint {
  const found = checkpoints.find(({ id }) => id === given);
  if (!found) throw new Error(`there is no checkpoint "${given}"; list them with: ${listing}`);
  return found;
}
