import { createEffect, createMemo, For, type JSX, Show } from 'solid-js';
import { Dynamic } from 'solid-js/web';
import { waitingRequests } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import type { Draft } from '../composer/draft.ts';
import { popups } from '../ui/load-popups.ts';
import { onDemand } from '../ui/on-demand.ts';
import './queue.css';

const row = onDemand(() => import('./WaitingRow.tsx'));

/** The messages that the model has not had yet, in the order in which it will get them. */
export function WaitingList(props: { session: Session; draft: Draft }): JSX.Element {
  // Fetched at the first key press, so that it is there for the first message.
  createEffect(() => popups() && row());
  // By id, because the session's store matches its requests by position.
  const byId = createMemo(() => new Map(waitingRequests(props.session.requests).map((each) => [each.requestId, each])));
  return (
    <Show when={byId().size > 0}>
      <section class="waiting" aria-label="Waiting messages">
        <p class="muted small" role="status">
          {byId().size} waiting
        </p>

        <ol>
          <For each={[...byId().keys()]}>
            {(requestId, index) => (
              <Show when={byId().get(requestId)}>
                {(request) => (
                  <Dynamic
                    component={row()?.WaitingRow}
                    session={props.session}
                    request={request()}
                    draft={props.draft}
                    place={`${index()} of ${byId().size}`}
                  />
                )}
              </Show>
            )}
          </For>
        </ol>
      </section>
    </Show>
  );
}
