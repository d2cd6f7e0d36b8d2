import { structuredPatch } from 'diff';
import type { Approval } from '../../../protocol/approvals.ts';
import type { PathFact } from '../../../protocol/confinement.ts';
import { asObject, asString } from '../../../protocol/json.ts';
import { revealHidden } from '../../../protocol/text.ts';
import { toolNamed } from '../../../protocol/tools.ts';
import { projectCommandOf } from '../../../router/client/project-commands.ts';
import { callText } from './entry-text.ts';
import { questionText } from './question-text.ts';

/** Beyond this many changed lines, the new text alone says more than a diff. */
const MAX_DIFF_EDITS = 2000;

/** No path or reason can pass for a line of its own. */
const oneLine = (text: string): string => revealHidden(text.replaceAll('\n', '\\n'));

function pathLine({ given, real, in_workspace, refusal }: PathFact): string {
  const marks = [in_workspace ? '' : 'OUTSIDE THE WORKSPACE', refusal ?? ''].filter(Boolean).join('; ');
  return `Path: ${given === real ? '' : `${given} -> `}${real}${marks && ` (${marks})`}`;
}

/** White space at the end of a changed line would not show. */
function diffLine(line: string): string {
  const end = /^[+-]/.test(line) ? Math.max(1, line.trimEnd().length) : line.length;
  return `  ${line.slice(0, end)}${line.slice(end).replaceAll(' ', '·').replaceAll('\t', '→')}`;
}

function overwriteLines({ call, facts }: Approval): string[] {
  if (call.name !== 'write_file' || !facts) return [];
  const { before } = facts;
  if (before === null) return ['Creates a new file.'];
  const after = asString(asObject(call.arguments).content);
  const patch =
    before !== undefined && structuredPatch('', '', before, after, '', '', { maxEditLength: MAX_DIFF_EDITS });
  if (!patch) return ['Replaces whatever the file holds, which cannot be shown as a diff.'];
  if (patch.hunks.length === 0) return ['Replaces the file with the same text.'];
  const hunks = patch.hunks.flatMap(({ oldStart, lines }) => [`  @@ line ${oldStart}`, ...lines.map(diffLine)]);
  return ['Replaces the file:', ...hunks];
}

function accessLines(approval: Approval): string[] {
  const { call } = approval;
  // A check is confined, or else is asked about again.
  if (projectCommandOf(approval)?.purpose === 'check') return [];
  const { full_access: reason, private_address: address } = asObject(call.arguments);
  if (call.name === 'network') {
    const warning = asString(address) ? [`This is a PRIVATE ADDRESS: ${address}`] : [];
    return [...warning, 'The command waits for your answer, and stays confined.'];
  }
  if (asString(reason)) return [`Asks for FULL ACCESS, outside the sandbox, because: ${reason}`];
  return toolNamed(call.name)?.kind === 'command' ? ['If approved, it runs with all your rights.'] : [];
}

/** All that a person must see before deciding. */
export function approvalText(approval: Approval): string {
  const { call, facts, workspace, whyAsked, caution, questions } = approval;
  if (questions) return questions.map((question) => `Question: ${questionText(question)}`).join('\n');
  const isFileTool = toolNamed(call.name)?.paths !== undefined;
  const paths = (facts?.paths ?? []).filter((path) => isFileTool || !path.in_workspace || path.refusal !== null);
  const lines = [
    ...(workspace === null ? [] : [`Workspace: ${workspace}`]),
    ...paths.map(pathLine),
    ...overwriteLines(approval),
    ...accessLines(approval),
    ...[whyAsked, caution].filter((note) => note !== undefined),
  ];
  return [callText(call), ...lines.map(oneLine)].join('\n');
}

/** A subagent's mode is bound by its parent's, so Auto is offered only for an ordinary session. */
export function offersAuto({ autoWouldCover, family }: Approval): boolean {
  return autoWouldCover && family.length === 0;
}
