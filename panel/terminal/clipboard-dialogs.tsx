/** A finger cannot select on the terminal's canvas, or paste into it. It can in a text field. */
import type { Terminal as Xterm } from '@xterm/xterm';
import { createSignal, type JSX } from 'solid-js';
import { copyText } from '../ui/clipboard.ts';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';

function textOnScreen({ buffer: { active }, rows }: Xterm): string {
  let text = '';
  for (let row = 0; row < rows; row++) {
    const goesOn = active.getLine(row + 1)?.isWrapped ?? false;
    const line = active.getLine(row)?.translateToString() ?? '';
    text += goesOn ? line : `${line.trimEnd()}\n`;
  }
  return text.trimEnd();
}

export function CopyDialog(props: ModalProps & { xterm: Xterm }): JSX.Element {
  const text = textOnScreen(props.xterm);
  let field: HTMLTextAreaElement | undefined;

  async function copy(): Promise<void> {
    const selected = text.slice(field?.selectionStart, field?.selectionEnd);
    if (!(await copyText(selected || text))) throw new Error('the browser refused to copy; use its own menu');
  }

  return (
    <FormModal title="Copy from the terminal" submit="Copy" onSubmit={copy} onClose={props.onClose}>
      <p class="muted">Select a part, or copy the whole screen.</p>
      <textarea ref={field} class="text-input terminal-text" aria-label="Text on the screen" readOnly value={text} />
    </FormModal>
  );
}

export function PasteDialog(props: ModalProps & { xterm: Xterm }): JSX.Element {
  const [text, setText] = createSignal('');
  return (
    <FormModal
      title="Paste into the terminal"
      submit="Paste"
      onSubmit={async () => props.xterm.paste(text())}
      onClose={props.onClose}
    >
      <p class="muted">The browser keeps its clipboard from this page. Paste the text here first.</p>
      <textarea
        class="text-input terminal-text"
        aria-label="Text to paste"
        autocapitalize="off"
        spellcheck={false}
        data-autofocus
        onInput={(event) => setText(event.currentTarget.value)}
      />
    </FormModal>
  );
}
