import { onCleanup } from 'solid-js';

/** Calls `run` when the reader comes back to the page. The hub does not announce changes to the library's files. */
export function onReturn(run: () => void): void {
  window.addEventListener('focus', run);
  onCleanup(() => window.removeEventListener('focus', run));
}
