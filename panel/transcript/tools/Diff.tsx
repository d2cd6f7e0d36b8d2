import { createMemo, Index, type JSX, Show } from 'solid-js';
import { PAGE_CHARS } from '../../markdown/pages.ts';
import { type DiffLine, diffLines } from './diff-lines.ts';
import { Box, Verbatim } from './Output.tsx';
import { Revealed } from './Revealed.tsx';

const SIGNS: Record<DiffLine['kind'], string> = { added: '+', removed: '−', same: '', skipped: '' };

export function Diff(props: {
  path: string;
  before: string;
  after: string;
  note?: string;
  whole: boolean;
}): JSX.Element {
  const before = createMemo(() => props.before);
  const after = createMemo(() => props.after);
  const lines = createMemo(() => {
    const found = diffLines(before(), after(), props.whole);
    const size = found?.reduce((sum, line) => sum + line.text.length, 0) ?? 0;
    return props.whole || size <= 4 * PAGE_CHARS ? found : null;
  });
  return (
    <Box
      label={
        <code class="tool-path">
          <Revealed text={props.path} />
        </code>
      }
      note={props.note}
      copy={after()}
    >
      <Show
        when={lines()}
        fallback={
          <>
            <Show when={before()}>
              <div class="diff-side" data-line="removed">
                <p class="small">Before</p>
                <Verbatim text={before()} whole={props.whole} />
              </div>
            </Show>
            <div class="diff-side" data-line="added">
              <p class="small">After</p>
              <Verbatim text={after()} whole={props.whole} />
            </div>
          </>
        }
      >
        {(shown) => (
          <pre
            class="tool-text diff"
            data-bounded={props.whole ? undefined : ''}
            tabindex={props.whole ? undefined : 0}
          >
            <Index each={shown()} fallback={<span data-line="skipped">Empty</span>}>
              {(line) => (
                <span data-line={line().kind} data-sign={SIGNS[line().kind]}>
                  <Revealed text={line().text} />
                </span>
              )}
            </Index>
          </pre>
        )}
      </Show>
    </Box>
  );
}
