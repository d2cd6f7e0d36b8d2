import type { Terminal as Xterm } from '@xterm/xterm';
import { copyText } from '../ui/clipboard.ts';
import { toast } from '../ui/Toasts.tsx';

const OSC_CLIPBOARD = 52;
/** tmux scrolls five lines for each step of the wheel. */
const SWIPE_STEP_PX = 60;
const WHEEL = { up: '\x1b[<64;1;1M', down: '\x1b[<65;1;1M' };

async function copy(text: string): Promise<void> {
  if (!(await copyText(text))) toast('The browser refused to copy. Hold Shift to select, then copy as usual.');
}

/** tmux owns the mouse, and sends what a drag selected in an escape sequence. Nothing may read the clipboard. */
export function copyFromTmux(xterm: Xterm): void {
  xterm.parser.registerOscHandler(OSC_CLIPBOARD, (data) => {
    const encoded = /;([A-Za-z0-9+/]+)=*$/.exec(data)?.[1];
    if (encoded && encoded.length % 4 !== 1) {
      void copy(new TextDecoder().decode(Uint8Array.from(atob(encoded), (char) => char.charCodeAt(0))));
    }
    return true;
  });
}

/** Turns a swipe into the wheel steps that tmux understands. */
export function scrollBySwipe(xterm: Xterm, element: HTMLElement): void {
  let from = 0;
  element.addEventListener('touchstart', ({ touches }) => (from = touches[0]?.clientY ?? 0), { passive: true });
  function onMove({ touches }: TouchEvent): void {
    const at = touches[0]?.clientY ?? from;
    if (touches.length > 1 || Math.abs(at - from) < SWIPE_STEP_PX) return;
    xterm.input(at > from ? WHEEL.up : WHEEL.down);
    from = at;
  }
  element.addEventListener('touchmove', onMove, { passive: true });
}
