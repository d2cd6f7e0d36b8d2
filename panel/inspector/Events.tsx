import ChevronRight from 'lucide-solid/icons/chevron-right';
import { createMemo, createSignal, For, type JSX, Show } from 'solid-js';
import type { Entry } from '../../protocol/entries.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { hasWords } from '../ui/words.ts';
import { RawText } from './RawText.tsx';

const PAGE_ROWS = 200;

/** A worker's event goes by its own name; what the hub wrote is marked as such. */
function nameOf(entry: Entry): string {
  if (entry.kind === 'event') return entry.event;
  return 'state' in entry ? `hub: ${entry.kind} ${entry.state}` : `hub: ${entry.kind}`;
}

function EventRow(props: { entry: Entry }): JSX.Element {
  const [open, setOpen] = createSignal(false);
  return (
    <details class="event" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="row small">
        <ChevronRight />
        <code class="grow truncate">{nameOf(props.entry)}</code>
        <span class="muted">{new Date(props.entry.at).toLocaleTimeString()}</span>
      </summary>
      <Show when={open()}>
        <RawText text={JSON.stringify(props.entry, null, 2)} name={`entry ${props.entry.cursor}`} />
      </Show>
    </details>
  );
}

/** The entries that the conversation holds, newest first. */
export function Events(props: SessionViewProps): JSX.Element {
  const [filter, setFilter] = createSignal('');
  const [limit, setLimit] = createSignal(PAGE_ROWS);
  const matching = createMemo(() => props.feed.entries().filter((entry) => hasWords(nameOf(entry), filter())));
  return (
    <>
      <div class="inspector-tools row">
        <input
          class="text-input"
          type="search"
          aria-label="Filter events"
          placeholder="Filter by name"
          value={filter()}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      <Show
        when={matching().length > 0}
        fallback={<Empty title="No events">{filter() ? 'Try a shorter name.' : 'Start the worker to see some.'}</Empty>}
      >
        <div class="inspector-scroll">
          <For each={matching().slice(-limit()).reverse()}>{(entry) => <EventRow entry={entry} />}</For>
          <Show when={matching().length > limit()}>
            <Button variant="ghost" size="sm" onClick={() => setLimit(limit() + PAGE_ROWS)}>
              Show older events
            </Button>
          </Show>
        </div>
      </Show>
    </>
  );
}
