import ChevronRight from 'lucide-solid/icons/chevron-right';
import Search from 'lucide-solid/icons/search';
import { createMemo, type JSX, Show } from 'solid-js';
import { revealHidden } from '../../../protocol/text.ts';
import { describeCall } from '../../../protocol/transcript/describe.ts';
import { describeLooks, type Looks } from '../../../protocol/transcript/looks.ts';
import { Spinner } from '../../ui/Spinner.tsx';

const TARGETS = 8;
const TARGET_CHARS = 240;

/** A run of reads and searches in one line. While it is open, the list has its rows below it. */
export function LooksLine(props: { looks: Looks; isOpen: boolean; onToggle(): void }): JSX.Element {
  const calls = createMemo(() => props.looks.rows.filter((row) => row.kind === 'tool'));
  const pending = createMemo(() => calls().filter((row) => row.open));
  function targets(): string {
    const named = (pending().length > 0 ? pending() : calls()).slice(0, TARGETS);
    const words = named.map(({ call }) => describeCall(call).target.slice(0, TARGET_CHARS));
    return revealHidden([...new Set(words)].filter(Boolean).join(', '));
  }
  return (
    <div class="transcript-row" data-kind="looks" data-key={props.looks.key}>
      <button type="button" class="line" aria-expanded={props.isOpen} onClick={() => props.onToggle()}>
        <Show when={pending().length === 0} fallback={<Spinner />}>
          <Search />
        </Show>
        <span class="line-action truncate">{describeLooks(props.looks)}</span>{' '}
        <code class="line-glimpse truncate grow muted">{targets()}</code>
        <ChevronRight class="line-chevron" />
      </button>
    </div>
  );
}
