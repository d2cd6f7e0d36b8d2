import ChevronDown from 'lucide-solid/icons/chevron-down';
import RotateCw from 'lucide-solid/icons/rotate-cw';
import { createMemo, For, type JSX, Show } from 'solid-js';
import type { ChangedFile } from '../../../protocol/changes.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { useHub } from '../../hub/context.tsx';
import { IconButton } from '../../ui/Button.tsx';
import type { TaskReview } from './review.ts';
import { checkpointTime, runName } from './runs.ts';
import type { SeenMarks } from './seen.ts';

/** Chooses between the whole task and one run, and says how much of that has been seen. */
export function RangeBar(props: { review: TaskReview; seen: SeenMarks; entries: Entry[] }): JSX.Element {
  const hub = useHub();
  const files = (): ChangedFile[] => props.review.list()?.files ?? [];
  const seenCount = createMemo(() => files().filter(props.seen.has).length);
  return (
    <div class="changes-range row">
      <div class="select">
        <select
          class="text-input"
          aria-label="Changes of"
          onChange={(event) => props.review.showRun(event.currentTarget.value)}
        >
          <option value="" selected={!props.review.run()}>
            Whole task
          </option>
          <For each={props.review.runs()}>
            {(run) => (
              <option value={run.requestId} selected={run === props.review.run()}>
                {checkpointTime(run.opening)} · {runName(props.entries, run.opening)}
              </option>
            )}
          </For>
        </select>
        <ChevronDown />
      </div>
      <span class="changes-total muted small">
        <Show when={files().length > 0}>
          {plural(files().length, 'file')}
          {seenCount() > 0 && `, ${seenCount().toLocaleString()} seen`}
        </Show>
      </span>
      <IconButton label="Look for new changes" blocked={hub.offline()} onClick={props.review.refresh}>
        <RotateCw />
      </IconButton>
    </div>
  );
}
