import { createEffect, createMemo, type JSX, on, Show } from 'solid-js';
import { Paged } from '../../markdown/Paged.tsx';
import { CopyButton } from '../../ui/CopyButton.tsx';
import { Revealed } from './Revealed.tsx';
import './tools.css';

// biome-ignore lint/suspicious/noControlCharactersInRegex: terminal colour codes begin with ESC
const COLOUR_CODES = /\x1b\[[0-9;]*[mK]/g;

/** A labelled box of text. */
export function Box(props: { label: JSX.Element; note?: string; copy: string; children: JSX.Element }): JSX.Element {
  return (
    <div class="tool-box">
      <div class="tool-box-head row small muted">
        <span class="tool-box-label">{props.label}</span>
        <span class="grow">{props.note}</span>
        <CopyButton text={props.copy} />
      </div>
      {props.children}
    </div>
  );
}

/** What a tool or a worker printed: bounded in height, and shown a part at a time. */
export function Output(props: { label: string; text: string; truncated?: boolean }): JSX.Element {
  const text = createMemo(() => props.text);
  return (
    <Box label={props.label} note={props.truncated ? 'Cut short by the worker' : undefined} copy={text()}>
      <Bounded text={text()}>{(part) => part.replace(COLOUR_CODES, '').replace(/\n$/, '')}</Bounded>
    </Box>
  );
}

/** An argument, character for character. With `whole`, none of it is paged or scrolled out of sight. */
export function Verbatim(props: { text: string; whole: boolean }): JSX.Element {
  return (
    <Show when={props.whole} fallback={<Bounded text={props.text}>{(part) => <Revealed text={part} />}</Bounded>}>
      <pre class="tool-text">
        <Revealed text={props.text} />
      </pre>
    </Show>
  );
}

function Bounded(props: { text: string; children: (part: string) => JSX.Element }): JSX.Element {
  return (
    <Paged text={props.text}>
      {(part, start) => (
        <pre
          class="tool-text"
          data-bounded
          // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
          tabindex="0"
          ref={(element) => createEffect(on(start, () => element.scrollTo(0, 0), { defer: true }))}
        >
          {props.children(part())}
        </pre>
      )}
    </Paged>
  );
}
