import { type Accessor, createEffect, createSignal, onCleanup, untrack } from 'solid-js';
import { errorMessage } from '../../protocol/text.ts';
import { useHub } from './context.tsx';

export type QueryState<Value> = {
  value: Accessor<Value | undefined>;
  error: Accessor<string | undefined>;
  reload: () => void;
};

/**
 * Asks the hub now, after each reconnect, and whenever a signal that `load` read changes. The last value stays
 * while the next one loads, and a late answer to an earlier question is dropped.
 */
export function createQuery<Value>(load: () => Promise<Value> | undefined): QueryState<Value> {
  const hub = useHub();
  const [value, setValue] = createSignal<Value>();
  const [error, setError] = createSignal<string>();
  const [turn, setTurn] = createSignal(0);
  createEffect(() => {
    turn();
    if (hub.offline()) return;
    let current = true;
    onCleanup(() => {
      current = false;
    });
    load()?.then(
      (result) => {
        if (!current) return;
        setError(undefined);
        setValue(() => result);
      },
      (failure: unknown) => current && setError(errorMessage(failure)),
    );
  });
  return { value, error, reload: () => setTurn(untrack(turn) + 1) };
}
