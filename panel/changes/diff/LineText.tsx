import { createSignal, For, type JSX, Show } from 'solid-js';
import { Revealed } from '../../transcript/tools/Revealed.tsx';
import type { ColouredPiece } from './colours.ts';
import type { CodeLine } from './lines.ts';

const SHOWN_CHARS = 2000;
const MORE_CHARS = 20_000;

export function LineText(props: { line: CodeLine; pieces?: ColouredPiece[]; marksCrlf: boolean }): JSX.Element {
  const [limit, setLimit] = createSignal(SHOWN_CHARS);
  const hidden = (): number => props.line.text.length - limit();
  return (
    <code class="changes-code">
      <Show when={props.pieces} fallback={<Revealed text={props.line.text.slice(0, limit())} />}>
        <For each={props.pieces}>{(piece) => <span class={piece.class}>{piece.text}</span>}</For>
      </Show>
      <Show when={hidden() > 0}>
        <button type="button" class="changes-mark" onClick={() => setLimit(limit() + MORE_CHARS)}>
          Show more of {hidden().toLocaleString()} characters
        </button>
      </Show>
      <Show when={props.marksCrlf && props.line.ending === 'crlf'}>
        <span class="changes-mark">CRLF</span>
      </Show>
      <Show when={props.line.ending === 'none'}>
        <span class="changes-mark">no line break</span>
      </Show>
    </code>
  );
}
