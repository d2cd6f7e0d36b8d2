import { type Accessor, createEffect, createSignal, on } from 'solid-js';
import { usePanel } from '../context/panel.ts';
import { parseRoute } from '../context/route.ts';

/** A filter that lives in the address, so that Back and a reload return to the same results. It adds no history. */
export function createAddressField(name: string): [Accessor<string>, (value: string) => void] {
  const { route } = usePanel();
  const inAddress = (): string => route().query.get(name) ?? '';
  const [value, setValue] = createSignal(inAddress());
  createEffect(on(route, () => setValue(inAddress())));

  function set(next: string): void {
    setValue(next);
    const { page, query } = parseRoute(location.hash);
    if (next === '') query.delete(name);
    else query.set(name, next);
    history.replaceState(history.state, '', `#/${page}?${query}`.replace(/\?$/, ''));
  }
  return [value, set];
}
