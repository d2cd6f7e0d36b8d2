import { For, type JSX, Show } from 'solid-js';
import type { PagedQuery } from '../hub/paged-query.ts';
import { Button } from './Button.tsx';
import { NoticeBox } from './NoticeBox.tsx';
import './list-page.css';

export function PagedList<Item>(props: {
  label: string;
  query: PagedQuery<Item>;
  empty: JSX.Element;
  children: (item: Item) => JSX.Element;
}): JSX.Element {
  const { items, error, rest, loadMore, retry } = props.query;
  return (
    <>
      <Show when={items()?.length} fallback={items() && rest() === 'none' && props.empty}>
        <ul class="list" aria-label={props.label}>
          <For each={items()}>{(item) => <li>{props.children(item)}</li>}</For>
        </ul>
      </Show>
      <Show when={error()}>
        <NoticeBox
          tone="failed"
          role="alert"
          actions={
            <Button size="sm" onClick={retry}>
              Try again
            </Button>
          }
        >
          {error()}
        </NoticeBox>
      </Show>
      <Show when={rest() !== 'none' && !error()}>
        <Button
          class="list-more"
          blocked={rest() === 'too-many' && 'This page holds no more. Ask for something narrower.'}
          onClick={loadMore}
        >
          Show older
        </Button>
      </Show>
    </>
  );
}
