import { type Accessor, createRenderEffect, createSignal, onCleanup } from 'solid-js';

const ARM_AFTER_MS = 400;

/**
 * False for a moment at first, and again whenever a signal that `trigger` reads changes. A button that waits for it
 * cannot take a click or key that was meant for whatever was there before.
 */
export function createArming(trigger: () => unknown): Accessor<boolean> {
  const [armed, setArmed] = createSignal(false);
  createRenderEffect(() => {
    trigger();
    setArmed(false);
    const timer = setTimeout(() => setArmed(true), ARM_AFTER_MS);
    onCleanup(() => clearTimeout(timer));
  });
  return armed;
}
