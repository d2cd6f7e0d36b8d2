import { createMemo, Index, type JSX, Show } from 'solid-js';
import type { CallFacts } from '../../../protocol/confinement.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { CopyButton } from '../../ui/CopyButton.tsx';
import { Box, Verbatim } from './Box.tsx';
import { Diff } from './Diff.tsx';
import { Fields } from './Fields.tsx';
import { layOutArguments } from './lay-out-arguments.ts';
import { Revealed } from './Revealed.tsx';
import './tools.css';

/** All of a call's arguments. With `whole`, none is paged, folded or scrolled out of sight. */
export function Arguments(props: { call: Call; facts?: CallFacts | null; whole: boolean }): JSX.Element {
  const layout = createMemo(() => layOutArguments(props.call, props.facts));
  return (
    <>
      <Show when={layout().command}>
        {(command) => (
          <div class="tool-box tool-command">
            <Verbatim text={command()} whole={props.whole} />
            <CopyButton text={command()} label="Copy command" />
          </div>
        )}
      </Show>
      <Index each={layout().edits}>{(edit) => <Diff {...edit()} whole={props.whole} />}</Index>
      <Fields fields={layout().fields} />
      <Index each={layout().blocks}>
        {(block) => (
          <Box label={<Revealed text={block()[0]} />} copy={block()[1]}>
            <Verbatim text={block()[1]} whole={props.whole} />
          </Box>
        )}
      </Index>
    </>
  );
}
