import Shield from 'lucide-solid/icons/shield';
import { createMemo, Index, type JSX, Show } from 'solid-js';
import { asObject } from '../../../protocol/json.ts';
import { revealHidden } from '../../../protocol/text.ts';
import { isShortened } from '../../../protocol/transcript/arguments.ts';
import { ACCESS_WORDS, accessOfRow } from '../../../protocol/transcript/confined.ts';
import { describeConfirmation } from '../../../protocol/transcript/describe.ts';
import type { CallConfirmation, ToolRow } from '../../../protocol/transcript/rows.ts';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { Arguments } from './Arguments.tsx';
import type { FileChange } from './lay-out-arguments.ts';
import { Output } from './Output.tsx';
import { Result } from './Result.tsx';

const MAX_CONFIRMATIONS = 10;

/** What a call's line opens to. `live` is its output while it runs. */
export function CallDetail(props: {
  row: ToolRow;
  edits: FileChange[];
  refusals: string[];
  meaning?: string;
  live?: string;
}): JSX.Element {
  const call = createMemo(() => props.row.call);
  const omitted = (): boolean => asObject(call().arguments).display_omitted === true;
  return (
    <>
      <Show when={!omitted()}>
        <Arguments call={call()} whole={false} />
      </Show>
      <Show when={isShortened(call().arguments)}>
        <p class="small muted">The worker {omitted() ? 'left out' : 'shortened'} these arguments for their size.</p>
      </Show>
      <Index each={props.row.confirmations.slice(-MAX_CONFIRMATIONS)}>
        {(each) => <Decision confirmation={each()} />}
      </Index>
      <Show when={accessOfRow(props.row)}>
        {(access) => (
          <p class="small muted">
            {props.row.result ? 'Ran' : 'Allowed to run'} {ACCESS_WORDS[access()]}.
          </p>
        )}
      </Show>
      <Index each={props.refusals}>
        {(refusal) => (
          <NoticeBox>
            <strong>Sandbox:</strong> {revealHidden(refusal())}
          </NoticeBox>
        )}
      </Index>
      <Show when={props.row.unmatched}>
        <p class="small muted">This result names no call and fits no single one, so it is shown on its own.</p>
      </Show>
      <Show when={props.live}>{(text) => <Output label="Output so far" text={text()} fromEnd />}</Show>
      <Show when={props.row.result}>
        {(result) => <Result id={props.row.key} tool={call().name} result={result()} edits={props.edits} />}
      </Show>
      <Show when={props.meaning}>
        <p class="small muted">{props.meaning}</p>
      </Show>
    </>
  );
}

function Decision(props: { confirmation: CallConfirmation }): JSX.Element {
  const words = createMemo(() => describeConfirmation(props.confirmation));
  return (
    <p class="remark tool-decision">
      <Shield />
      <span>
        {words().summary}
        {words().reason ? `: “${words().reason}”` : '.'} <span data-tone="attention">{words().doubt}</span>
      </span>
    </p>
  );
}
