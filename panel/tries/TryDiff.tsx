import { createMemo, createSignal, For, type JSX, Show, untrack } from 'solid-js';
import type { ChangedFile } from '../../protocol/changes.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import { createColourer } from '../changes/diff/colours.ts';
import { LineText } from '../changes/diff/LineText.tsx';
import { codeLinesOf, SIGNS } from '../changes/diff/lines.ts';
import { LoadProblem } from '../changes/review/states.tsx';
import { factsOfFile } from '../changes/review/wording.ts';
import { LineCounts } from '../changes/summary/LineCounts.tsx';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { Button } from '../ui/Button.tsx';
import '../changes/diff/diff.css';

const LINES_AT_A_TIME = 200;

/** One try's diff of one file, to read. Comments are made in the try's own session. */
export function TryDiff(props: { sessionId: string; file: ChangedFile; to: string }): JSX.Element {
  const { client } = useHub();
  const [limit, setLimit] = createSignal(LINES_AT_A_TIME);
  const version = createMemo(() => props.file.version);
  const load = () => client.changes.diff.query({ id: props.sessionId, path: props.file.path, to: props.to });
  const diff = createQuery(() => (version() ? untrack(load) : undefined));
  const lines = createMemo(() => codeLinesOf(diff.value()?.hunks ?? []));
  const colourer = createMemo(() => createColourer(props.file.path, lines()));
  const facts = (): string[] => [
    ...factsOfFile(props.file),
    ...(props.file.binary ? ['Binary'] : []),
    ...(diff.value()?.truncated ? ['Too long to show whole'] : []),
  ];

  return (
    <div class="try-diff">
      <p class="row small muted">
        <LineCounts added={props.file.added} removed={props.file.removed} />
        {facts().join(' · ')}
      </p>
      <Show when={diff.error()}>
        <LoadProblem title="The diff could not be loaded" problem={diff.error()} onRetry={diff.reload} />
      </Show>
      <For each={lines().slice(0, limit())}>
        {(line) => (
          <>
            <Show when={line.hunk !== lines()[line.index - 1]?.hunk && line.new > 1}>
              <p class="changes-gap muted small">Line {line.new}</p>
            </Show>
            <div class="changes-line" data-kind={line.kind}>
              <span class="changes-sign">{SIGNS[line.kind]}</span>
              <LineText line={line} pieces={colourer()(line)} marksCrlf={false} />
            </div>
          </>
        )}
      </For>
      <Show when={lines().length > limit()}>
        <Button size="sm" variant="ghost" onClick={() => setLimit(limit() + LINES_AT_A_TIME)}>
          Show more of {plural(lines().length - limit(), 'line')}
        </Button>
      </Show>
    </div>
  );
}
