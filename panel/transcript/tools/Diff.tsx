import { createMemo, Index, type JSX, Show } from 'solid-js';
import { PAGE_CHARS } from '../../markdown/pages.ts';
import { Box, Verbatim } from './Box.tsx';
import { type DiffLine, differsOnlyInSpacing, diffLines, drawChangedSpacing, drawSpacing } from './diff-lines.ts';
import type { FileChange } from './lay-out-arguments.ts';
import { Revealed } from './Revealed.tsx';

const SIGNS: Record<DiffLine['kind'], string> = { added: '+', removed: '−', same: '', skipped: '' };

export function Diff(props: FileChange & { whole: boolean }): JSX.Element {
  const before = createMemo(() => props.before);
  const after = createMemo(() => props.after);
  const isSpacingOnly = createMemo(() => differsOnlyInSpacing(before(), after()));
  const side = (text: string): string => (isSpacingOnly() ? drawSpacing(text) : text);
  const lines = createMemo(() => {
    const found = diffLines(before(), after(), props.whole && !props.isOnDisk);
    const size = found?.reduce((sum, line) => sum + line.text.length, 0) ?? 0;
    return found && (props.whole || size <= 4 * PAGE_CHARS) ? drawChangedSpacing(found) : null;
  });
  return (
    <Box
      label={
        <code class="tool-path">
          <Revealed text={props.path} />
        </code>
      }
      note={isSpacingOnly() ? 'Only white space changes' : props.note}
      copy={after()}
    >
      <Show
        when={lines()}
        fallback={
          <>
            <Show when={before()}>
              <div class="diff-side" data-line="removed">
                <p class="small">Before</p>
                <Verbatim text={side(before())} whole={props.whole} />
              </div>
            </Show>
            <div class="diff-side" data-line="added">
              <p class="small">After</p>
              <Verbatim text={side(after())} whole={props.whole} />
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
