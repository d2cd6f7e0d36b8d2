import type { JSX } from 'solid-js';
import { TerminalText } from './TerminalText.tsx';

const TAIL_LINES = 6;

/** The last lines of a running command, under its line. Opening that gives all that is held. */
export function OutputTail(props: { text: string }): JSX.Element {
  const tail = (): string => props.text.trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
  return (
    <pre class="tool-tail">
      <TerminalText text={tail()} />
    </pre>
  );
}
