import type { Terminal as Xterm } from '@xterm/xterm';
import { onCleanup } from 'solid-js';
import { isComposing } from '../ui/keys.ts';

export type KeyActions = {
  programGetsEscape: () => boolean;
  /** Esc in the terminal, which is the program's if one runs. */
  offerEscape: () => void;
  leave: () => void;
  focusToolbar: () => void;
};

/** Every key goes to the program, except Esc where no program wants it, Shift+Esc, and copying with Ctrl+Shift+C. */
export function bindKeys(xterm: Xterm, { programGetsEscape, offerEscape, leave, focusToolbar }: KeyActions): void {
  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    const inTerminal = event.target === xterm.textarea;
    const take = (action: () => void): void => {
      event.preventDefault();
      event.stopPropagation();
      // A held Esc must not go back through the whole history.
      if (!event.repeat) action();
    };
    if (inTerminal && event.ctrlKey && event.shiftKey && event.code === 'KeyC')
      take(() => document.execCommand('copy'));
    if (event.key !== 'Escape' || event.ctrlKey || event.altKey || event.metaKey) return;
    if (document.querySelector('[role="dialog"], [role="menu"]')) return;
    if (event.shiftKey) take(focusToolbar);
    else if (!inTerminal) take(leave);
    else if (!programGetsEscape()) take(offerEscape);
  }
  window.addEventListener('keydown', onKeyDown, true);
  onCleanup(() => window.removeEventListener('keydown', onKeyDown, true));
}
