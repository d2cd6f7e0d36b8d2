import { type Accessor, createEffect, createMemo, createSignal, onCleanup } from 'solid-js';
import type { HubMirror } from '../hub/context.tsx';
import type { Route } from './route.ts';

/** A page that nobody has touched for this long may have nobody in front of it. */
const IDLE_MS = 120_000;
/** One who leaves sooner after the last touch has seen what happened meanwhile. */
const ATTENTIVE_MS = 20_000;
const SIGNS = ['pointermove', 'pointerdown', 'keydown', 'wheel', 'focus', 'blur', 'visibilitychange'];

/** Tells the hub which session a person is looking at, so that it sends no notification about that one. */
export function reportLooking(hub: HubMirror, route: Accessor<Route>): void {
  const { presence } = hub.client;
  const [isHere, setHere] = createSignal(false);
  const closing = new AbortController();
  let touchedAt = Date.now();
  let idle: ReturnType<typeof setTimeout>;

  function notice(): void {
    if (setHere(!document.hidden && document.hasFocus())) touchedAt = Date.now();
    clearTimeout(idle);
    idle = setTimeout(setHere, IDLE_MS, false);
  }
  for (const name of SIGNS) addEventListener(name, notice, { capture: true, passive: true, signal: closing.signal });
  notice();
  onCleanup(() => closing.abort());

  const looked = createMemo(() => isHere() && route().page === 's' && hub.session(route().path[0] ?? '')?.id);
  createEffect(() => {
    const id = looked();
    if (!id) return;
    const look = presence.look.subscribe({ id }, { onError: console.warn });
    onCleanup(() => {
      const idleMs = Date.now() - touchedAt;
      if (idleMs > ATTENTIVE_MS) presence.unattended.mutate({ id, idleMs }).catch(() => {});
      look.unsubscribe();
    });
  });
}
