import { attempt } from '../ui/Toasts.tsx';
import type { Draft } from './draft.ts';

/**
 * Up and Down step through earlier messages, which `load` gives newest first. They do so only in an empty field or in
 * a recalled message that is still unchanged, so they never replace what someone typed.
 */
export function createRecall(draft: Draft, load: () => Promise<string[]>): (event: KeyboardEvent) => void {
  let messages: Promise<string[]> | undefined;
  let shown = { index: -1, text: '' };

  async function step(by: number): Promise<void> {
    messages ??= load();
    const earlier = await messages;
    const index = shown.index + by;
    if (draft.text() !== shown.text || index < -1 || index >= earlier.length) return;
    shown = { index, text: earlier[index]?.replace(/\r\n?/g, '\n') ?? '' };
    draft.setText(shown.text);
  }

  return (event) => {
    const isUp = event.key === 'ArrowUp';
    if ((!isUp && event.key !== 'ArrowDown') || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey)
      return;
    const { value, selectionStart } = event.currentTarget as HTMLTextAreaElement;
    if (value === '') {
      if (!isUp) return;
      messages = undefined;
      shown = { index: -1, text: '' };
    }
    const ahead = isUp ? value.slice(0, selectionStart) : value.slice(selectionStart);
    if (value !== shown.text || ahead.includes('\n')) return;
    event.preventDefault();
    void attempt('recall a message', step(isUp ? 1 : -1));
  };
}
