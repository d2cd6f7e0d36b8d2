import { type Accessor, createSignal, onCleanup } from 'solid-js';
import { parseJson } from '../../protocol/json.ts';

/** Hubs behind one proxy share an origin, so the page's path is part of every key. */
export function storageKey(name: string): string {
  return `simplex-hub:${new URL('.', location.href).pathname}:${name}`;
}

export function readStored<Value>(name: string): Value | undefined {
  try {
    return parseJson(localStorage.getItem(storageKey(name)) ?? '') as Value | undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` removes the value. Returns false when the browser's storage is full or switched off. */
export function writeStored(name: string, value: unknown): boolean {
  try {
    if (value === undefined) localStorage.removeItem(storageKey(name));
    else localStorage.setItem(storageKey(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** Calls `run` when another tab changes the value, for as long as the calling owner lives. */
export function onStoredElsewhere(name: string, run: () => void): void {
  function onStorage(event: StorageEvent): void {
    if (event.key === storageKey(name)) run();
  }
  window.addEventListener('storage', onStorage);
  onCleanup(() => window.removeEventListener('storage', onStorage));
}

/** A signal that survives a reload and is shared by the hub's other tabs. */
export function createStored<Value>(name: string, initial: Value): [Accessor<Value>, (value: Value) => void] {
  const read = (): Value => readStored<Value>(name) ?? initial;
  const [value, setValue] = createSignal(read());
  onStoredElsewhere(name, () => setValue(read));
  return [
    value,
    (next) => {
      writeStored(name, next);
      setValue(() => next);
    },
  ];
}
