import { createStore } from 'solid-js/store';

/** What a reader has opened and where they are. It outlives rows that scroll away, and a switch to another tab. */
export type Reader = {
  isOpen(key: string): boolean;
  toggle(key: string): void;
  open(key: string): void;
  /** Where the list was left, unless at its end. `at` is the link that was being followed then. */
  place?: { key: string; offset: number; at?: number };
};

export function createReader(): Reader {
  const [opened, setOpened] = createStore<Record<string, boolean>>({});
  return {
    isOpen: (key) => opened[key] === true,
    toggle: (key) => setOpened(key, (open) => !open),
    open: (key) => setOpened(key, true),
  };
}
