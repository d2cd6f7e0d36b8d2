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

/** Binds Ctrl (⌘ on Apple systems) with `key`, for as long as the calling component lives. */
export function onShortcut(key: string, run: () => void): void {
  function listener(event: KeyboardEvent): void {
    const held = APPLE ? event.metaKey : event.ctrlKey;
    if (!held || event.altKey || event.defaultPrevented || event.key.toLowerCase() !== key) return;
    event.preventDefault();
    run();
  }
  window.addEventListener('keydown', listener);
  onCleanup(() => window.removeEventListener('keydown', listener));
}
