import { createMemo, type JSX, Show } from 'solid-js';
import { CopyButton } from '../ui/CopyButton.tsx';

const MAX_SHOWN_CHARS = 100_000;

/** Only the start of a long text is drawn; copying always takes all of it. */
export function RawText(props: { text: string; name: string }): JSX.Element {
  const text = createMemo(() => props.text);
  return (
    <div class="raw-text">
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
