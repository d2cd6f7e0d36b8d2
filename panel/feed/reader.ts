import { createStore } from 'solid-js/store';

/** What a reader has opened and where they are. It outlives rows that scroll away, and a switch to another tab. */
export type Reader = {
  /** `atFirst` is the state of something that the reader has not touched. */
  isOpen(key: string, atFirst?: boolean): boolean;
  toggle(key: string, atFirst?: boolean): void;
  open(key: string): void;
  /** Where the list was left, unless at its end. `at` is the link that was being followed then. */
  place?: { key: string; offset: number; at?: number };
};

export function createReader(): Reader {
  const [opened, setOpened] = createStore<Record<string, boolean>>({});
  return {
    isOpen: (key, atFirst = false) => opened[key] ?? atFirst,
    toggle: (key, atFirst = false) => setOpened(key, !(opened[key] ?? atFirst)),
    open: (key) => setOpened(key, true),
  };
}
