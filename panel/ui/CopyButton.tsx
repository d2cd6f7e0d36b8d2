import Check from 'lucide-solid/icons/check';
import Copy from 'lucide-solid/icons/copy';
import { createSignal, type JSX } from 'solid-js';
import { IconButton } from './Button.tsx';

const CONFIRM_MS = 1500;

/** `text` is read at the click, so it may be large or still growing. */
export function CopyButton(props: { text: string; label?: string; class?: string }): JSX.Element {
  const [outcome, setOutcome] = createSignal<string>();
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(props.text);
      setOutcome('Copied');
    } catch {
      setOutcome('The browser refused to copy. Select the text instead.');
    }
    setTimeout(() => setOutcome(undefined), CONFIRM_MS);
  }
  return (
    <IconButton label={outcome() ?? props.label ?? 'Copy'} class={props.class} onClick={copy}>
      {outcome() === 'Copied' ? <Check /> : <Copy />}
    </IconButton>
  );
}
