import { type Accessor, createEffect, createMemo, type JSX, on, Show } from 'solid-js';
import { lastFrame, plainText } from '../../../protocol/terminal-text.ts';
import { Paged } from '../../markdown/Paged.tsx';
import { CopyButton } from '../../ui/CopyButton.tsx';
import { Revealed } from './Revealed.tsx';
import { TerminalText } from './TerminalText.tsx';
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

/**
 * What a tool or a worker printed: bounded in height, and shown a part at a time. It is drawn as a terminal would,
 * unless it is `verbatim`, as a file is. `fromEnd` starts at its end, and stays there while it grows.
 */
export function Output(props: {
  label: string;
  text: string;
  truncated?: boolean;
  verbatim?: boolean;
  fromEnd?: boolean;
}): JSX.Element {
  const given = createMemo(() => props.text);
  const text = createMemo(() => (props.verbatim ? given() : lastFrame(given())));
  const note = (): string | undefined => (props.truncated ? 'Cut short by the worker' : undefined);
  return (
    <Box label={props.label} note={note()} copy={props.verbatim ? text() : plainText(text())}>
      <Bounded text={text()} fromEnd={props.fromEnd} isOutput>
        {(part) => (
          <Show when={!props.verbatim} fallback={part().replace(/\n$/, '').replaceAll('\x1b', '␛')}>
            <TerminalText text={part().replace(/\n$/, '')} />
          </Show>
        )}
      </Bounded>
    </Box>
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

function Bounded(props: {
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
