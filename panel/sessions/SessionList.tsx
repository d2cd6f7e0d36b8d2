import Archive from 'lucide-solid/icons/archive';
import GitFork from 'lucide-solid/icons/git-fork';
import ListFilter from 'lucide-solid/icons/list-filter';
import { createEffect, createMemo, createSignal, ErrorBoundary, For, type JSX, lazy, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { navigate, sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { nest } from '../hub/family.ts';
import { Button } from '../ui/Button.tsx';
import { isComposing } from '../ui/keys.ts';
import { matchesFilter } from './filter.ts';
import { SessionListRow } from './SessionListRow.tsx';
import { createStoppedSubagents } from './stopped-subagents.ts';
import './sessions.css';

/** Rows are drawn this many at a time. */
const PAGE_ROWS = 100;

const NeedsYouPointer = lazy(() => import('./NeedsYouPointer.tsx'));

/** `children` stand beside the filter. */
export function SessionList(props: { children: JSX.Element }): JSX.Element {
  const hub = useHub();
  const [filter, setFilter] = createSignal('');
  const [limit, setLimit] = createSignal(PAGE_ROWS);
  const [inArchive, setInArchive] = createSignal(false);
  const [scroller, setScroller] = createSignal<HTMLElement>();
  const stopped = createStoppedSubagents();

  /** A subagent goes where its parent goes. */
  function isArchived(session: Session): boolean {
    const parent = session.parent && hub.session(session.parent.sessionId);
    return parent ? isArchived(parent) : session.archived;
  }

  const archivedCount = createMemo(() => hub.sessions.filter(({ archived }) => archived).length);
  const showsArchive = createMemo(() => inArchive() && archivedCount() > 0);
  createEffect(() => archivedCount() === 0 && setInArchive(false));
  const matching = createMemo(() => {
    if (filter().trim()) return hub.sessions.filter((session) => matchesFilter(session, filter()));
    const unfolded = hub.sessions.filter((session) => !stopped.isFoldedAway(session));
    if (showsArchive()) return unfolded.filter(isArchived);
    return unfolded.filter((session) => !isArchived(session) || session.pendingApprovals > 0);
  });
  const depths = createMemo(() => nest(matching()));
  const toggleFollows = createMemo(() =>
    stopped.count() > 0 && !filter().trim() ? [...depths().keys()].findLast(stopped.isInFamily) : undefined,
  );

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    const [first] = depths().keys();
    if (event.key === 'Enter' && first) navigate(sessionHref(first.id));
    if (event.key === 'Escape') setFilter('');
  }

  return (
    <div class="session-list">
      <div class="session-list-head row">
        <label class="session-filter grow row">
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
        {props.children}
      </div>
      <div class="session-frame">
        <div ref={setScroller} class="session-rows">
          <ul aria-label="Sessions">
            <For each={[...depths().keys()].slice(0, limit())}>
              {(session) => (
                <>
                  <SessionListRow session={session} depth={depths().get(session) ?? 0} />
                  <Show when={session === toggleFollows()}>
                    <li class="session-stopped">
                      <Button variant="ghost" size="sm" aria-expanded={stopped.isExpanded()} onClick={stopped.toggle}>
                        <GitFork />
                        Stopped subagents ({stopped.count()})
                      </Button>
                    </li>
                  </Show>
                </>
              )}
            </For>
          </ul>
          <Show when={matching().length > limit()}>
            <Button variant="ghost" size="sm" onClick={() => setLimit(limit() + PAGE_ROWS)}>
              Show more ({matching().length - limit()})
            </Button>
          </Show>
          <Show when={matching().length === 0}>
            <p class="muted small">
              {filter().trim() ? 'No session matches. Try a title, folder, model or state.' : 'No sessions here yet.'}
            </p>
          </Show>
        </div>
        <Show when={matching().length > 1 && hub.approvals.length > 0 && scroller()}>
          {(element) => (
            <ErrorBoundary fallback={null}>
              <NeedsYouPointer
                listed={[...depths().keys()]}
                scroller={element()}
                draw={(count) => setLimit(Math.max(limit(), count))}
              />
            </ErrorBoundary>
          )}
        </Show>
      </div>
      <Show when={archivedCount() > 0}>
        <Button
          class="session-archive"
          variant="ghost"
          size="sm"
          aria-pressed={showsArchive()}
          onClick={() => setInArchive(!inArchive())}
        >
          <Archive />
          Archived ({archivedCount()})
        </Button>
      </Show>
    </div>
  );
}
