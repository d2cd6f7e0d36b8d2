import { createEffect, type JSX, on } from 'solid-js';
import { Revealed } from '../../transcript/tools/Revealed.tsx';
import { TerminalText } from '../../transcript/tools/TerminalText.tsx';

/** Stays at the end of the output, until the reader scrolls up. */
export function CheckOutput(props: { command: string; output: string }): JSX.Element {
  let box: HTMLPreElement | undefined;
  let isFollowing = true;
  createEffect(
    on(
      () => props.output,
      () => isFollowing && box?.scrollTo(0, box.scrollHeight),
    ),
  );
  return (
    <details open>
      <summary class="muted small">Output of the check</summary>
      <pre
        ref={box}
        class="changes-output"
        role="log"
        aria-label="Output of the check"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
        tabindex="0"
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isFollowing = scrollHeight - scrollTop - clientHeight < 8;
        }}
      >
        <span class="muted">
          $ <Revealed text={props.command} />
        </span>
        {'\n'}
        <TerminalText text={props.output} />
      </pre>
    </details>
  );
}
