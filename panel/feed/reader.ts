import { type Accessor, createSignal } from 'solid-js';
import { createStore } from 'solid-js/store';

/** What a reader has opened and where they are. It outlives rows that scroll away, and a switch to another tab. */
export type Reader = {
  /** `atFirst` is the state of something that the reader has not touched. */
  isOpen(key: string, atFirst?: boolean): boolean;
  toggle(key: string, atFirst?: boolean): void;
  open(key: string): void;
  wasTouched(key: string): boolean;
  /** Takes the list to its end, to follow from there, as after the reader has sent or answered something. */
  showLatest(): void;
  /** Rises with each `showLatest`. */
  latestWanted: Accessor<number>;
  /** Where the list was left, unless at its end. `at` is the link that was being followed then. */
  place?: { key: string; offset: number; at?: string };
};

export function createReader(): Reader {
  const [opened, setOpened] = createStore<Record<string, boolean>>({});
  const [latestWanted, setLatestWanted] = createSignal(0);
  return {
    latestWanted,
    showLatest: () => setLatestWanted((count) => count + 1),
    isOpen: (key, atFirst = false) => opened[key] ?? atFirst,
    toggle: (key, atFirst = false) => setOpened(key, !(opened[key] ?? atFirst)),
    wasTouched: (key) => opened[key] !== undefined,
    open: (key) => setOpened(key, true),
  };
}
