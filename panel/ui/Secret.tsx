import type { JSX } from 'solid-js';
import { CopyButton } from './CopyButton.tsx';
import './secret.css';

/** A value that is shown this once, to be copied. It takes the focus, selected. */
export function Secret(props: { label: string; value: string }): JSX.Element {
  return (
    <div class="secret row">
      <textarea
        class="grow"
        readOnly
        rows={2}
        aria-label={props.label}
        value={props.value}
        ref={(box) => queueMicrotask(() => box.focus())}
        onFocus={({ currentTarget: box }) => box.select()}
      />
      <CopyButton text={props.value} label={`Copy ${props.label.toLowerCase()}`} />
    </div>
  );
}
