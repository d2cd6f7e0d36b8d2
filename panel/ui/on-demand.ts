import { type Accessor, createSignal } from 'solid-js';

/**
 * A module that is fetched when it is first read, and `undefined` until then. Unlike with `lazy`, a failure takes
 * nothing else off the page, and the next read tries again.
 */
export function onDemand<Module extends object>(load: () => Promise<Module>): Accessor<Module | undefined> {
  const [loaded, setLoaded] = createSignal<Module>();
  return () => {
    if (!loaded())
      load().then(
        (module) => setLoaded(() => module),
        () => undefined,
      );
    return loaded();
  };
}
