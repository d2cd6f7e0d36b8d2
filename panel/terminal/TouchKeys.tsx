import type { Terminal as Xterm } from '@xterm/xterm';
import { For, type JSX } from 'solid-js';

const KEYS: { face: string; name?: string; bytes: string }[] = [
  { face: 'Esc', bytes: '\x1b' },
  { face: 'Tab', bytes: '\t' },
  { face: '^C', name: 'Ctrl C', bytes: '\x03' },
  { face: '^D', name: 'Ctrl D', bytes: '\x04' },
  { face: '←', name: 'Left', bytes: '\x1b[D' },
  { face: '↓', name: 'Down', bytes: '\x1b[B' },
  { face: '↑', name: 'Up', bytes: '\x1b[A' },
  { face: '→', name: 'Right', bytes: '\x1b[C' },
];

/** The keys that a phone's keyboard lacks. Pressing one leaves the focus, and so the keyboard, where it is. */
export function TouchKeys(props: { xterm: Xterm }): JSX.Element {
  return (
    <div class="terminal-keys">
      <For each={KEYS}>
        {(key) => (
          <button
            type="button"
            aria-label={key.name}
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => props.xterm.input(key.bytes)}
          >
            {key.face}
          </button>
        )}
      </For>
    </div>
  );
}
