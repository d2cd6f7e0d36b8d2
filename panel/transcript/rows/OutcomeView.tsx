import Check from 'lucide-solid/icons/check';
import CircleStop from 'lucide-solid/icons/circle-stop';
import { createMemo, type JSX, Show } from 'solid-js';
import { isOpen } from '../../../protocol/requests.ts';
import { isNothingToCompact } from '../../../protocol/short-conversation.ts';
import { canContinue, describeOutcome } from '../../../protocol/transcript/describe.ts';
import { formatDuration } from '../../../protocol/transcript/notices.ts';
import type { Notice, OutcomeRow } from '../../../protocol/transcript/rows.ts';
import { asSentence } from '../../ui/words.ts';
import { useTranscript } from '../base/context.ts';
import { Remark } from './Remark.tsx';

const NOTHING_TO_COMPACT: Notice = {
  code: 'log',
  tone: 'plain',
  title: 'Nothing to compact.',
  hint: 'The conversation is still short.',
};

export function OutcomeView(props: { row: OutcomeRow }): JSX.Element {
  const { session, slots } = useTranscript();
  /** A worker reports a cancel also when the hub ended it, which only the request records. */
  const row = createMemo((): OutcomeRow => {
    const { status, runId } = props.row;
    const error = status === 'cancelled' && session().requests.find((each) => each.runId === runId)?.detail;
    return error ? { ...props.row, status: 'unknown', cutOff: true, error: asSentence(error) } : props.row;
  });
  const resumable = createMemo(() => !session().parent && canContinue(row(), session()));
  const completed = (): boolean => props.row.status === 'completed';
  const isLatest = createMemo(() => {
    const { lastRunId, activeRunId, requests, parent } = session();
    return lastRunId === props.row.runId && activeRunId === null && !requests.some(isOpen) && !parent;
  });
  const took = (): string =>
    props.row.durationMs === null ? '' : ` ${completed() ? 'in' : 'after'} ${formatDuration(props.row.durationMs)}`;

  function trouble(): Notice {
    const { status, error } = row();
    if (isNothingToCompact(props.row)) return NOTHING_TO_COMPACT;
    const title = describeOutcome(row());
    if (status === 'unknown') return { code: 'error', tone: 'warning', title, hint: error };
    const hint = resumable() ? 'The work so far is kept, and the run can go on from there.' : undefined;
    const tone = status === 'failed' ? 'failed' : 'warning';
    // Until another run begins, the reason is what the reader needs.
    const unfolded = session().lastRunId === props.row.runId;
    return { code: 'error', tone, title, hint, detail: error, unfolded };
  }

  return (
    <>
      <Show
        when={completed() || row().status === 'cancelled'}
        fallback={<Remark id={props.row.key} notice={trouble()} actions={<slots.Remedies row={row()} />} />}
      >
        <p class="remark">
          {completed() ? <Check /> : <CircleStop />}
          {describeOutcome(props.row) + took()}
        </p>
      </Show>
      <Show when={isLatest()}>
        <slots.NextSteps row={props.row} />
      </Show>
    </>
  );
}
