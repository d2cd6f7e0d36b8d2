import { createMemo, type JSX } from 'solid-js';
import { revealHidden } from '../../../protocol/text.ts';

/** Beyond this many, hidden characters are still spelled out but no longer get an element each. */
const MAX_MARKS = 200;

/** Text with its invisible and direction-changing characters spelled out and marked. */
export function Revealed(props: { text: string }): JSX.Element {
  const text = createMemo(() => props.text);
  const pieces = createMemo(() => {
    const revealed = revealHidden(text());
    if (revealed === text()) return revealed;
    const parts = revealed.split(/(⟨U\+[0-9A-F]{4,6}⟩)/);
    const marked = parts
      .slice(0, 2 * MAX_MARKS)
      .map((part, index) => (index % 2 ? <mark class="revealed">{part}</mark> : part));
    return [...marked, parts.slice(2 * MAX_MARKS).join('')];
  });
  return <>{pieces()}</>;
}
