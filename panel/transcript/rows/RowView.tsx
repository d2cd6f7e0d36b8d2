import { type JSX, Match, Switch } from 'solid-js';
import type { Row } from '../../../protocol/transcript/rows.ts';
import { ToolCall } from '../tools/ToolCall.tsx';
import { Compaction } from './Compaction.tsx';
import { Input } from './Input.tsx';
import { Outcome } from './Outcome.tsx';
import { Remark } from './Remark.tsx';
import { Response } from './Response.tsx';

export function RowView(props: { row: Row; found: boolean }): JSX.Element {
  return (
    <div
      class="transcript-row"
      data-kind={props.row.kind}
      data-key={props.row.key}
      aria-current={props.found || undefined}
    >
      <Switch>
        <Match when={props.row.kind === 'input' && props.row}>{(row) => <Input row={row()} />}</Match>
        <Match when={props.row.kind === 'response' && props.row}>{(row) => <Response row={row()} />}</Match>
        <Match when={props.row.kind === 'tool' && props.row}>{(row) => <ToolCall row={row()} />}</Match>
        <Match when={props.row.kind === 'compaction' && props.row}>{(row) => <Compaction row={row()} />}</Match>
        <Match when={props.row.kind === 'outcome' && props.row}>{(row) => <Outcome row={row()} />}</Match>
        <Match when={props.row.kind === 'notice' && props.row}>
          {(row) => <Remark id={row().key} notice={row()} />}
        </Match>
      </Switch>
    </div>
  );
}
