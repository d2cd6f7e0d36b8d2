import { createMemo, type JSX, Show } from 'solid-js';
import { CopyButton } from '../ui/CopyButton.tsx';

const MAX_SHOWN_CHARS = 100_000;

/** A value as indented JSON. Only its start is drawn when it is long; copying always takes all of it. */
export function Json(props: { value: unknown; name: string }): JSX.Element {
  const text = createMemo(() => JSON.stringify(props.value, null, 2));
  return (
    <div class="json">
      <CopyButton text={text()} label={`Copy ${props.name}`} />
      <pre class="inspector-text">{text().slice(0, MAX_SHOWN_CHARS)}</pre>
      <Show when={text().length > MAX_SHOWN_CHARS}>
        <p class="muted small">
          {(text().length - MAX_SHOWN_CHARS).toLocaleString('en')} more characters. Copy takes them all.
        </p>
      </Show>
    </div>
  );
}
