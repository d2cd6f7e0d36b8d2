import { createMemo, For, type JSX, Show } from 'solid-js';
import { sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { ModeBadge } from '../modes/ModeBadge.tsx';

const MAX_NAMED = 8;

function InMode(props: { mode: 'approve' | 'auto'; meaning: string }): JSX.Element {
  const hub = useHub();
  const ids = createMemo(() =>
    hub.sessions
      .filter(
        ({ confirmMode, archived, parent }) =>
          confirmMode === props.mode && !archived && parent?.lifecycle !== 'stopped',
      )
      .map(({ id }) => id),
  );
  return (
    <Show when={ids().length > 0}>
      <p class="muted small">
        <ModeBadge mode={props.mode} isSpelledOut /> {props.meaning}:{' '}
        <For each={ids().slice(0, MAX_NAMED)}>
          {(id, index) => (
            <>
              {index() > 0 && ', '}
              <a href={sessionHref(id)}>{hub.titleOf(id)}</a>
            </>
          )}
        </For>
        {ids().length > MAX_NAMED && ` and ${ids().length - MAX_NAMED} more`}
      </p>
    </Show>
  );
}

/** An empty inbox does not mean that nothing runs. This stands below the cards, so that it never moves one. */
export function UnaskedSessions(): JSX.Element {
  return (
    <div class="inbox-unasked column">
      <InMode mode="approve" meaning="Running calls unseen, with your full rights" />
      <InMode mode="auto" meaning="Running calls confined" />
    </div>
  );
}
