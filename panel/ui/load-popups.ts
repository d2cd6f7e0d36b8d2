import { createSignal } from 'solid-js';

const [popups, setPopups] = createSignal<typeof import('./popups.tsx')>();

/** Menus, toasts and tooltips, with their positioning code. `undefined` until `loadPopups` has fetched them. */
export { popups };

/** A failure leaves them closed, and the next wish for one tries again. */
export function loadPopups(): void {
  if (!popups()) import('./popups.tsx').then(setPopups, () => undefined);
}

/** Nobody opens a popup before touching the page, so the first paint does not wait for them. */
export function loadPopupsOnFirstTouch(): void {
  for (const type of ['pointermove', 'pointerdown', 'keydown'])
    window.addEventListener(type, loadPopups, { once: true });
}
