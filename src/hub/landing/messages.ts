/** What the agent and the log are told. */
import { type CheckResult, type LandResult, UNMARKED_CONFLICT_ADVICE } from '../../../protocol/changes.ts';
import { fenced } from '../../../protocol/markdown.ts';
import { namePaths } from '../checkouts/git/raw-paths.ts';

const MAX_LISTED = 200;
const MAX_QUOTED_OUTPUT = 16_384;

function howItFailed({ exitCode }: CheckResult): string {
  return exitCode === null ? 'was stopped' : `failed with exit code ${exitCode}`;
}

export type AgentChores = {
  base: string;
  hasMoved: boolean;
  conflicts: string[];
  hasUnmarked: boolean;
  notes: string[];
  check: CheckResult | null;
};

/** `null` if there is nothing for the agent to do. */
export function choresMessage({ base, hasMoved, conflicts, hasUnmarked, notes, check }: AgentChores): string | null {
  if (conflicts.length === 0 && check === null) return null;
  const parts = hasMoved ? [`The branch ${base} has moved, and its changes are now merged into your files.`] : [];
  if (conflicts.length > 0) {
    const unusual = notes.filter((note) => !note.startsWith('CONFLICT (content)')).slice(0, MAX_LISTED);
    parts.push(
      'These files conflict (paths are from the root of the repository):',
      fenced(namePaths(conflicts, MAX_LISTED).replaceAll(', ', '\n')),
      ...(unusual.length > 0 ? ['Git says:', fenced(unusual.join('\n'))] : []),
      `Between the conflict markers, simplex-task is your side and simplex-base is that of ${base}. ` +
        'Edit each file so that it keeps the intent of both, and leave no marker. No git command is needed.',
    );
    if (hasUnmarked) parts.push(UNMARKED_CONFLICT_ADVICE);
  }
  if (check) {
    parts.push(
      `Your work did not land, because this check ${howItFailed(check)} on its merge with ${base}:`,
      fenced(check.command),
      'The end of its output:',
      fenced(check.output.slice(-MAX_QUOTED_OUTPUT)) || '(It printed nothing.)',
      'Find the cause and fix it.',
    );
  }
  return parts.join('\n\n');
}

export function landingNotice(result: LandResult): { message: string; tone?: 'info'; detail?: string } {
  switch (result.status) {
    case 'landed': {
      const checked = result.check ? `after its check passed: ${result.check.command}` : 'with no check.';
      const message = `Landed on ${result.branch} as ${result.commit.slice(0, 12)}, ${checked}`;
      return { message, tone: 'info', detail: result.check?.output || undefined };
    }
    case 'conflict':
      return { message: `Nothing landed, because these files conflict: ${namePaths(result.files)}` };
    case 'check-failed': {
      const { check } = result;
      return {
        message: `Nothing landed, because the check ${howItFailed(check)}: ${check.command}`,
        detail: check.output,
      };
    }
    case 'blocked':
      return { message: [`Nothing landed: ${result.reason}`, namePaths(result.files)].filter(Boolean).join(': ') };
  }
}
