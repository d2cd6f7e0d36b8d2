import { onCleanup } from 'solid-js';

const APPLE = /Mac|iPhone|iPad/.test(navigator.userAgent);

/** How a shortcut is written on this platform: "⌘K" or "Ctrl+K". */
export function shortcutLabel(key: string): string {
  return APPLE ? `⌘${key}` : `Ctrl+${key}`;
}

/** Safari ends a composition before it reports the key that ended it, and marks that key only by its code. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

/** Whether this is Ctrl (⌘ on Apple systems) with `key`, which is given in lower case. */
export function isShortcut(event: KeyboardEvent, key: string): boolean {
  return (APPLE ? event.metaKey : event.ctrlKey) && !event.altKey && !event.shiftKey && event.key.toLowerCase() === key;
}

/** Binds a shortcut for as long as the calling component lives. */
export function onShortcut(key: string, run: () => void): void {
  function listener(event: KeyboardEvent): void {
    if (event.defaultPrevented || !isShortcut(event, key)) return;
    event.preventDefault();
    run();
  }
  window.addEventListener('keydown', listener);
  onCleanup(() => window.removeEventListener('keydown', listener));
}
