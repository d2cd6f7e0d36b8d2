import { type Accessor, createSignal } from 'solid-js';

/** The Ctrl of the key row, which holds for the next key. */
export type CtrlKey = { isHeld: Accessor<boolean>; toggle(): void; apply(typed: string): string };

const ARROWS = ['\x1b[A', '\x1b[B', '\x1b[C', '\x1b[D'];

function withCtrl(key: string): string {
  if (ARROWS.includes(key)) return `\x1b[1;5${key.at(-1)}`;
  return /^[ @-_a-z]$/.test(key) ? String.fromCharCode(key.charCodeAt(0) & 0x1f) : key;
}

export function createCtrlKey(): CtrlKey {
  const [isHeld, setHeld] = createSignal(false);
  return {
    isHeld,
    toggle: () => setHeld(!isHeld()),
    apply(typed) {
      // The terminal also reports the mouse and the focus this way.
      const isKey = typed.length === 1 || ARROWS.includes(typed);
      if (!isKey || !isHeld()) return typed;
      setHeld(false);
      return withCtrl(typed);
    },
  };
}
