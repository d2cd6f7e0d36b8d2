import { createMemo, type JSX, Show } from 'solid-js';
import { lastFrame, plainText } from '../../../protocol/terminal-text.ts';
import { Bounded, Box } from './Box.tsx';
import { TerminalText } from './TerminalText.tsx';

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
