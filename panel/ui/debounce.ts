import { type Accessor, createEffect, createSignal, onCleanup } from 'solid-js';

const PAUSE_MS = 150;

/** What was typed, once the typing pauses. */
export function debounced(typed: Accessor<string>): Accessor<string> {
  const [settled, setSettled] = createSignal(typed());
  createEffect(() => {
    const timer = setTimeout(setSettled, PAUSE_MS, typed());
    onCleanup(() => clearTimeout(timer));
  });
  return settled;
}
