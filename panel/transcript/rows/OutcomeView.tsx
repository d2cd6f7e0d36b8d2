import Check from 'lucide-solid/icons/check';
import CircleStop from 'lucide-solid/icons/circle-stop';
import { createMemo, type JSX, Show } from 'solid-js';
import { canContinue, describeOutcome } from '../../../protocol/transcript/describe.ts';
import { formatDuration } from '../../../protocol/transcript/notices.ts';
import type { Notice, OutcomeRow } from '../../../protocol/transcript/rows.ts';
import { Button } from '../../ui/Button.tsx';
import { useTranscript } from '../base/context.ts';
import { Remark } from './Remark.tsx';

export function OutcomeView(props: { row: OutcomeRow }): JSX.Element {
  const { session, onContinue, changeSpec } = useTranscript();
  const resumable = createMemo(() => !session().parent && canContinue(props.row, session()));
  const blamesModel = (): boolean =>
    props.row.failure?.stage === 'model_request' && session().lastRunId === props.row.runId;
  const completed = (): boolean => props.row.status === 'completed';
  const took = (): string =>
    props.row.durationMs === null ? '' : ` ${completed() ? 'in' : 'after'} ${formatDuration(props.row.durationMs)}`;

  function trouble(): Notice {
    const { status, error } = props.row;
    const title = describeOutcome(props.row);
    if (status === 'unknown') return { code: 'error', tone: 'warning', title, hint: error };
    const hint = resumable() ? 'The work so far is kept, and the run can go on from there.' : undefined;
    return { code: 'error', tone: status === 'failed' ? 'failed' : 'warning', title, hint, detail: error };
  }

  return (
    <Show
      when={completed() || props.row.status === 'cancelled'}
      fallback={
        <Remark
          id={props.row.key}
          notice={trouble()}
          actions={
            <>
              <Show when={blamesModel() && changeSpec()}>
                <Button size="sm" onClick={() => changeSpec()?.()}>
                  Change settings…
                </Button>
              </Show>
              <Show when={resumable()}>
                <Button size="sm" onClick={onContinue}>
                  Continue run
                </Button>
              </Show>
            </>
          }
        />
      }
    >
      <p class="remark">
        {completed() ? <Check /> : <CircleStop />}
        {describeOutcome(props.row) + took()}
      </p>
    </Show>
  );
}
