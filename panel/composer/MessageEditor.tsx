import type { JSX } from 'solid-js';
import { isShortcut } from '../ui/keys.ts';

/** A message's words in a dialog's form, which Ctrl+Enter submits. */
export function MessageEditor(props: { text: string; onInput(text: string): void }): JSX.Element {
  return (
    <textarea
      class="text-input waiting-editor"
      aria-label="Text"
      data-autofocus
      value={props.text}
      onInput={({ currentTarget }) => props.onInput(currentTarget.value)}
      onKeyDown={(event) => isShortcut(event, 'enter') && event.currentTarget.form?.requestSubmit()}
    />
  );
}
