import { createEffect, type JSX, Match, onCleanup, Switch } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import type { Row } from '../../../protocol/transcript/rows.ts';
import { SoughtContext } from '../../markdown/sought.ts';
import { onDemand } from '../../ui/on-demand.ts';
import type { Target } from '../base/found.ts';
import { details } from '../tools/load-details.ts';
import { ToolCall } from '../tools/ToolCall.tsx';
import { InputView } from './InputView.tsx';
import { OutcomeView } from './OutcomeView.tsx';
import { Remark } from './Remark.tsx';
import { ResponseView } from './ResponseView.tsx';

/** `found` is set on the row that a link led to. `folded` is one of a run of looks. */
const compaction = onDemand(() => import('./CompactionView.tsx'));

export function RowView(props: {
  row: Row;
  folded: boolean;
  found: Target | undefined;
  onMarked(offset: number): void;
}): JSX.Element {
  let element: HTMLDivElement | undefined;
  const isSought = (text: string): boolean => {
    const words = props.found?.words;
    return words !== undefined && details()?.holdsWords(text, words) === true;
  };
  createEffect(() => {
    const words = props.found?.words;
    const unmark = words && element && details()?.markWords(element, words, props.onMarked);
    if (unmark) onCleanup(unmark);
  });
  return (
    <div
      ref={element}
      data-folded={props.folded || undefined}
      class="transcript-row"
      data-kind={props.row.kind}
      data-key={props.row.key}
      aria-current={props.found && true}
    >
      <SoughtContext.Provider value={isSought}>
        <Switch>
          <Match when={props.row.kind === 'input' && props.row}>{(row) => <InputView row={row()} />}</Match>
          <Match when={props.row.kind === 'response' && props.row}>{(row) => <ResponseView row={row()} />}</Match>
          <Match when={props.row.kind === 'tool' && props.row}>{(row) => <ToolCall row={row()} />}</Match>
          <Match when={props.row.kind === 'compaction' && props.row}>
            {(row) => <Dynamic component={compaction()?.CompactionView} row={row()} />}
          </Match>
          <Match when={props.row.kind === 'outcome' && props.row}>{(row) => <OutcomeView row={row()} />}</Match>
          <Match when={props.row.kind === 'notice' && props.row}>
            {(row) => <Remark id={row().key} notice={row()} />}
          </Match>
        </Switch>
      </SoughtContext.Provider>
    </div>
  );
}
