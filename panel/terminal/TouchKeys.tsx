import type { Terminal as Xterm } from '@xterm/xterm';
import ClipboardPaste from 'lucide-solid/icons/clipboard-paste';
import Copy from 'lucide-solid/icons/copy';
import { type ComponentProps, For, type JSX } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { CopyDialog, PasteDialog } from './clipboard-dialogs.tsx';
import type { CtrlKey } from './ctrl-key.ts';

const KEYS: { face: string; name?: string; bytes: string }[] = [
  { face: '^C', name: 'Ctrl C', bytes: '\x03' },
  { face: 'Esc', bytes: '\x1b' },
  { face: 'Tab', bytes: '\t' },
  { face: '←', name: 'Left', bytes: '\x1b[D' },
  { face: '↓', name: 'Down', bytes: '\x1b[B' },
  { face: '↑', name: 'Up', bytes: '\x1b[A' },
  { face: '→', name: 'Right', bytes: '\x1b[C' },
];

/** Pressing one leaves the focus, and so the keyboard, where it is. */
function Key(props: ComponentProps<'button'>): JSX.Element {
  return <button type="button" onMouseDown={(event) => event.preventDefault()} {...props} />;
}

/** The keys that a phone's keyboard lacks. */
export function TouchKeys(props: { xterm: Xterm; ctrl: CtrlKey }): JSX.Element {
  const { showDialog } = usePanel();
  const { xterm, ctrl } = props;

  /** A page may read the clipboard only over https or on localhost, and only with leave. */
  async function paste(): Promise<void> {
    try {
      xterm.paste(await navigator.clipboard.readText());
    } catch {
      showDialog(({ onClose }) => <PasteDialog xterm={xterm} onClose={onClose} />);
    }
  }

  return (
    <div class="terminal-keys">
      <Key aria-pressed={ctrl.isHeld()} onClick={ctrl.toggle}>
        Ctrl
      </Key>
      <For each={KEYS}>
        {(key) => (
          <Key aria-label={key.name} onClick={() => xterm.input(key.bytes)}>
            {key.face}
          </Key>
        )}
      </For>
      <Key
        aria-label="Copy"
        onClick={() => showDialog(({ onClose }) => <CopyDialog xterm={xterm} onClose={onClose} />)}
      >
        <Copy />
      </Key>
      <Key aria-label="Paste" onClick={paste}>
        <ClipboardPaste />
      </Key>
    </div>
  );
}
