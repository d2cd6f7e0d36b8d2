import { type Accessor, createSignal } from 'solid-js';
import { errorMessage } from '../../protocol/text.ts';
import { createQuery } from './query.ts';

/** Items on screen at once. Past this, a reader narrows the question or exports the answer. */
const MAX_ITEMS = 2000;

export type ListPage<Item> = { items: Item[]; next: number | null };

export type PagedQuery<Item> = {
  /** `undefined` until the first page is in, and when it fails: earlier items may answer another question. */
  items: Accessor<Item[] | undefined>;
  error: Accessor<string | undefined>;
  rest: Accessor<'none' | 'more' | 'too-many'>;
  loadMore: () => Promise<void>;
  reload: () => void;
  /** Asks again for the page that failed. */
  retry: () => void;
};

/** A `createQuery` whose answer comes in pages. A new first page drops the later ones. */
export function createPagedQuery<Item>(load: (before?: number) => Promise<ListPage<Item>>): PagedQuery<Item> {
  const first = createQuery(() => load());
  const [grown, setGrown] = createSignal<{ from?: ListPage<Item>; list: ListPage<Item>; error?: string }>();
  const current = (): ReturnType<typeof grown> => (grown()?.from === first.value() ? grown() : undefined);
  const list = (): ListPage<Item> | undefined => (first.error() ? undefined : (current()?.list ?? first.value()));

  async function loadMore(): Promise<void> {
    const [from, held] = [first.value(), list()];
    if (!held || held.next === null) return;
    try {
      const { items, next } = await load(held.next);
      if (list() === held) setGrown({ from, list: { items: [...held.items, ...items], next } });
    } catch (error) {
      if (list() === held) setGrown({ from, list: held, error: errorMessage(error) });
    }
  }

  return {
    items: () => list()?.items,
    error: () => first.error() ?? current()?.error,
    rest() {
      const { items = [], next = null } = list() ?? {};
      return next === null ? 'none' : items.length < MAX_ITEMS ? 'more' : 'too-many';
    },
    loadMore,
    reload: first.reload,
    retry: () => (first.error() ? first.reload() : void loadMore()),
  };
}
