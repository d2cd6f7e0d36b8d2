import { type JSX, Match, Switch } from 'solid-js';
import type { Row } from '../../../protocol/transcript/rows.ts';
import { ToolCall } from '../tools/ToolCall.tsx';
import { CompactionView } from './CompactionView.tsx';
import { InputView } from './InputView.tsx';
import { OutcomeView } from './OutcomeView.tsx';
import { Remark } from './Remark.tsx';
import { ResponseView } from './ResponseView.tsx';

export function RowView(props: { row: Row; found: boolean }): JSX.Element {
  return (
    <div
      class="transcript-row"
      data-kind={props.row.kind}
      data-key={props.row.key}
      aria-current={props.found || undefined}
    >
      <Switch>
        <Match when={props.row.kind === 'input' && props.row}>{(row) => <InputView row={row()} />}</Match>
        <Match when={props.row.kind === 'response' && props.row}>{(row) => <ResponseView row={row()} />}</Match>
        <Match when={props.row.kind === 'tool' && props.row}>{(row) => <ToolCall row={row()} />}</Match>
        <Match when={props.row.kind === 'compaction' && props.row}>{(row) => <CompactionView row={row()} />}</Match>
        <Match when={props.row.kind === 'outcome' && props.row}>{(row) => <OutcomeView row={row()} />}</Match>
        <Match when={props.row.kind === 'notice' && props.row}>
          {(row) => <Remark id={row().key} notice={row()} />}
        </Match>
      </Switch>
    </div>
  );
}
