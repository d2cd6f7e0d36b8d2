import Archive from 'lucide-solid/icons/archive';
import { type JSX, Show } from 'solid-js';
import { plural } from '../../../protocol/transcript/notices.ts';
import type { CompactionRow } from '../../../protocol/transcript/rows.ts';
import { Markdown } from '../../markdown/Markdown.tsx';
import { Line } from '../base/Line.tsx';

export function CompactionView(props: { row: CompactionRow }): JSX.Element {
  const replaced = (): string =>
    props.row.removedTurns === null ? 'Summary' : `A summary replaces ${plural(props.row.removedTurns, 'turn')}`;
  return (
    <div class="compaction">
      <Line
        id={props.row.key}
        icon={<Archive />}
        summary={
          <>
            <span class="line-action">{props.row.automatic ? 'Compacted automatically' : 'Context compacted'}</span>
            <span class="line-glimpse truncate grow muted">{replaced()}</span>
          </>
        }
      >
        <Show when={props.row.summary} fallback={<p class="muted">The worker did not send its summary.</p>}>
          {(summary) => <Markdown text={summary()} />}
        </Show>
        <Show when={props.row.archive}>
          <p class="small muted plain-text">
            Archived by the worker as <code>{props.row.archive}</code>
          </p>
        </Show>
      </Line>
      <Show when={props.row.cleanupError}>
        <p class="small muted plain-text">Old archives could not be removed: {props.row.cleanupError}</p>
      </Show>
    </div>
  );
}
