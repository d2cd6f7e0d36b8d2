import ListFilter from 'lucide-solid/icons/list-filter';
import { createMemo, createSignal, For, type JSX, Show } from 'solid-js';
import { navigate, sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { nest } from '../hub/family.ts';
import { Button } from '../ui/Button.tsx';
import { isComposing } from '../ui/keys.ts';
import { matchesFilter } from './filter.ts';
import { SessionListRow } from './SessionListRow.tsx';
import './sessions.css';

/** Rows are drawn this many at a time. */
const PAGE_ROWS = 100;

export function SessionList(): JSX.Element {
  const hub = useHub();
  const [filter, setFilter] = createSignal('');
  const [limit, setLimit] = createSignal(PAGE_ROWS);
  const matching = createMemo(() =>
    filter().trim() ? hub.sessions.filter((session) => matchesFilter(session, filter())) : hub.sessions,
  );
  const depths = createMemo(() => nest(matching()));

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    const [first] = depths().keys();
    if (event.key === 'Enter' && first) navigate(sessionHref(first.id));
    if (event.key === 'Escape') setFilter('');
  }

  return (
    <div class="session-list">
      <label class="session-filter row">
        <ListFilter />
        <input
          type="search"
          aria-label="Filter sessions"
          placeholder="Filter sessions"
          value={filter()}
          onInput={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </label>
      <div class="session-rows">
        <ul aria-label="Sessions">
          <For each={[...depths().keys()].slice(0, limit())}>
            {(session) => <SessionListRow session={session} depth={depths().get(session) ?? 0} />}
          </For>
        </ul>
        <Show when={matching().length > limit()}>
          <Button variant="ghost" size="sm" onClick={() => setLimit(limit() + PAGE_ROWS)}>
            Show more ({matching().length - limit()})
          </Button>
        </Show>
        <Show when={matching().length === 0}>
          <p class="muted small">
            {hub.sessions.length > 0 ? 'No session matches. Try a name, folder, model or state.' : 'No sessions yet.'}
          </p>
        </Show>
      </div>
    </div>
  );
}
