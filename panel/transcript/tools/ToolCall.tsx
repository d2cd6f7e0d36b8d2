import Archive from 'lucide-solid/icons/archive';
import Check from 'lucide-solid/icons/check';
import FilePlus from 'lucide-solid/icons/file-plus';
import FileText from 'lucide-solid/icons/file-text';
import Folder from 'lucide-solid/icons/folder';
import GitFork from 'lucide-solid/icons/git-fork';
import Globe from 'lucide-solid/icons/globe';
import ListChecks from 'lucide-solid/icons/list-checks';
import Pencil from 'lucide-solid/icons/pencil';
import Search from 'lucide-solid/icons/search';
import Terminal from 'lucide-solid/icons/terminal';
import Wrench from 'lucide-solid/icons/wrench';
import { type Component, createMemo, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { revealHidden } from '../../../protocol/text.ts';
import { parseToolText } from '../../../protocol/tool-text.ts';
import { type ToolKind, toolNamed } from '../../../protocol/tools.ts';
import { accessOfRow, isConnectionRow, sandboxRefusals } from '../../../protocol/transcript/confined.ts';
import {
  describeBackground,
  describeCall,
  type ToolStatus,
  toolStatus,
} from '../../../protocol/transcript/describe.ts';
import { formatDuration } from '../../../protocol/transcript/notices.ts';
import type { ToolRow } from '../../../protocol/transcript/rows.ts';
import { Spinner } from '../../ui/Spinner.tsx';
import { useTranscript } from '../base/context.ts';
import { Line } from '../base/Line.tsx';
import { AccessMark } from './AccessMark.tsx';
import { diffLines } from './diff-lines.ts';
import { type FileChange, layOutArguments } from './lay-out-arguments.ts';
import { details } from './load-details.ts';
import { UnaskedMark } from './UnaskedMark.tsx';
import './tools.css';

const KIND_ICONS: Record<ToolKind, Component> = {
  command: Terminal,
  input: Terminal,
  process: Terminal,
  read: FileText,
  edit: Pencil,
  remote: GitFork,
  network: Globe,
  other: Wrench,
};

/** Finer than a kind, and also right for many tools that the catalogue does not know. */
const NAME_ICONS: [RegExp, Component][] = [
  [/^write/i, FilePlus],
  [/^list/i, Folder],
  [/search|grep|glob/i, Search],
  [/^plan$|todo/i, ListChecks],
  [/^auto_compact$/, Archive],
];

function iconOf(name: string): Component {
  return NAME_ICONS.find(([names]) => names.test(name))?.[1] ?? KIND_ICONS[toolNamed(name)?.kind ?? 'other'];
}

const STATUSES: Record<ToolStatus, { label: string; tone?: string; meaning?: string }> = {
  asking: { label: 'Needs approval', tone: 'attention' },
  running: { label: 'Running', tone: 'working' },
  done: { label: '' },
  failed: { label: 'Failed', tone: 'failed' },
  denied: { label: 'Denied', tone: 'failed' },
  cancelled: { label: 'Cancelled' },
  skipped: { label: 'Not run' },
  allowed: { label: 'Approved', meaning: 'The log holds this call’s confirmation, but no result.' },
  unknown: { label: 'No result', meaning: 'No result was recorded. The call may or may not have run.' },
};

const TARGET_CHARS = 240;
/** A result's fields come before its output, so its line needs only the start of the text. */
const FIELDS_CHARS = 16_000;

/** One line for a call (action, target, outcome, duration) that opens to its arguments, decisions and result. */
export function ToolCall(props: { row: ToolRow }): JSX.Element {
  const { feed, isOpen, session } = useTranscript();
  const isInActiveRun = (): boolean =>
    session().requests.some(
      ({ runId, sentAt }) => runId !== null && runId === session().activeRunId && (sentAt ?? 0) <= props.row.at,
    );
  const status = createMemo(() => toolStatus(props.row));
  const isLive = (): boolean => status() === 'running' || props.row.background?.state === 'running';
  const live = createMemo(() => (isLive() ? feed().outputOf(props.row.call.id) : undefined));
  const call = createMemo(() => props.row.call);
  const title = createMemo(() => describeCall(call()));
  const edits = createMemo(() => layOutArguments(call()).edits);
  const head = createMemo(() => props.row.result?.text.slice(0, FIELDS_CHARS) ?? '');
  const fields = createMemo(() => parseToolText(head())?.[0]?.fields ?? {});
  const isApproved = (): boolean => props.row.confirmations.at(-1)?.verdict?.decision === 'approved';

  const refusals = createMemo(() => sandboxRefusals(props.row));

  /** A command that was left running is news only while a run may be waiting for it. */
  const showsTail = (): boolean => !isOpen(props.row.key) && (status() === 'running' || isInActiveRun());

  function meaning(): string | undefined {
    if (isConnectionRow(props.row)) return undefined;
    return STATUSES[status()].meaning ?? describeBackground(props.row);
  }

  function outcome(): string {
    if (props.row.unmatched) return 'Unmatched result';
    // A batch reports no progress, and a call that nobody has approved may yet be asked about.
    if (status() === 'running' && !isApproved() && !live()) return 'Pending';
    if (status() === 'asking' && call().name === 'ask_questions') return 'Needs an answer';
    if (status() !== 'done') return STATUSES[status()].label;
    const { background } = props.row;
    if (background?.state === 'running') return 'Left running';
    const exitCode = background?.state === 'ended' ? background.exitCode : fields().exit_code;
    if (!exitCode) return background ? 'Ended' : '';
    return exitCode === '0' ? '' : `Exit ${exitCode.slice(0, 12)}`;
  }

  function duration(): string {
    const launched = toolNamed(call().name)?.kind === 'command';
    const ms = Number(
      (launched ? fields().running_milliseconds : undefined) ?? props.row.result?.durationMs ?? Number.NaN,
    );
    return status() === 'done' && !props.row.background && ms >= 0 ? formatDuration(ms) : '';
  }

  return (
    <div data-status={status()}>
      <Line
        id={props.row.key}
        icon={
          <Show when={status() !== 'running'} fallback={<Spinner />}>
            <Dynamic component={iconOf(call().name)} />
          </Show>
        }
        summary={
          <>
            <span class="line-action truncate">{revealHidden(title().action.slice(0, TARGET_CHARS))}</span>{' '}
            <code class="truncate grow muted">{revealHidden(title().target.slice(0, TARGET_CHARS))}</code>{' '}
            <Changes edit={edits().length === 1 ? edits()[0] : undefined} />{' '}
            <AccessMark access={accessOfRow(props.row)} wasLimited={refusals().length > 0} />
            <UnaskedMark result={props.row.result} />
            <span class="tool-duration small muted">{duration()}</span>{' '}
            <span class="tool-outcome small" data-tone={STATUSES[status()].tone}>
              {outcome() || <Check class="tool-done" role="img" aria-label="Done" />}
            </span>
          </>
        }
      >
        <Dynamic
          component={details()?.CallDetail}
          row={props.row}
          edits={edits()}
          refusals={refusals()}
          meaning={meaning()}
          live={live()}
        />
      </Line>
      <Show when={showsTail() && live()}>{(text) => <Dynamic component={details()?.OutputTail} text={text()} />}</Show>
    </div>
  );
}

function Changes(props: { edit: FileChange | undefined }): JSX.Element {
  const lines = createMemo(() => props.edit && diffLines(props.edit.before, props.edit.after, false));
  const count = (kind: string): number => lines()?.filter((line) => line.kind === kind).length ?? 0;
  return (
    <Show when={lines()}>
      <code class="tool-changes">
        +{count('added')} <span>{count('removed') ? `−${count('removed')}` : ''}</span>
      </code>
    </Show>
  );
}
