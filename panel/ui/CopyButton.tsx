import Check from 'lucide-solid/icons/check';
import Copy from 'lucide-solid/icons/copy';
import { createSignal, type JSX } from 'solid-js';
import { IconButton } from './Button.tsx';
import { copyText } from './clipboard.ts';
import { toast } from './Toasts.tsx';

const CONFIRM_MS = 1500;

/** `text` is read at the click, so it may be large or still growing. */
export function CopyButton(props: { text: string; label?: string; class?: string }): JSX.Element {
  const [copied, setCopied] = createSignal(false);
  async function copy(): Promise<void> {
    if (!setCopied(await copyText(props.text))) toast('The browser refused to copy. Select the text instead.');
    setTimeout(setCopied, CONFIRM_MS, false);
  }
  return (
    <IconButton label={copied() ? 'Copied' : (props.label ?? 'Copy')} class={props.class} onClick={copy}>
      {copied() ? <Check /> : <Copy />}
    </IconButton>
  );
}
