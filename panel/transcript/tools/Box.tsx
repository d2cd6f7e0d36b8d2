import { type Accessor, createEffect, type JSX, on, Show } from 'solid-js';
import { Paged } from '../../markdown/Paged.tsx';
import { CopyButton } from '../../ui/CopyButton.tsx';
import { Revealed } from './Revealed.tsx';
import './tools.css';

const END_SLACK_PX = 8;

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

/** An argument, character for character. With `whole`, none of it is paged or scrolled out of sight. */
export function Verbatim(props: { text: string; whole: boolean }): JSX.Element {
  return (
    <Show when={props.whole} fallback={<Bounded text={props.text}>{(part) => <Revealed text={part()} />}</Bounded>}>
      <pre class="tool-text">
        <Revealed text={props.text} />
      </pre>
    </Show>
  );
}

/** Text in a box of bounded height, a part at a time. */
export function Bounded(props: {
  text: string;
  fromEnd?: boolean;
  isOutput?: boolean;
  children: (part: Accessor<string>) => JSX.Element;
}): JSX.Element {
  let isAtEnd = props.fromEnd;

  function place(box: HTMLElement, part: Accessor<string>, start: Accessor<number>): void {
    createEffect(on(start, () => box.scrollTo(0, 0), { defer: true }));
    createEffect(on(part, () => isAtEnd && box.scrollTo(0, box.scrollHeight)));
  }

  return (
    <Paged text={props.text} growing={props.fromEnd}>
      {(part, start) => (
        <pre
          class="tool-text"
          data-bounded
          data-output={props.isOutput}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
          tabindex="0"
          ref={(box) => place(box, part, start)}
          onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
            isAtEnd = props.fromEnd && scrollHeight - scrollTop - clientHeight < END_SLACK_PX;
          }}
        >
          {props.children(part)}
        </pre>
      )}
    </Paged>
  );
}
