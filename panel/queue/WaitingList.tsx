import { createMemo, For, type JSX, Show } from 'solid-js';
import { waitingRequests } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import type { Draft } from '../composer/draft.ts';
import { WaitingRow } from './WaitingRow.tsx';
import './queue.css';

/** The messages that the model has not had yet, in the order in which it will get them. */
export function WaitingList(props: { session: Session; draft: Draft }): JSX.Element {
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
                  <WaitingRow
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
