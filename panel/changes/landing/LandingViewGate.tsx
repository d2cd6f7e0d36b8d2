import { type Accessor, createMemo, type JSX, Show } from 'solid-js';
import type { LandingView } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createQuery, type QueryState } from '../../hub/query.ts';
import { LoadProblem, Waiting } from '../review/states.tsx';

/** Asked again when a run begins or ends, which is what a refusal is mostly about. */
export function createLandingView(session: Session): QueryState<LandingView> {
  const { client } = useHub();
  const isWorking = createMemo(() => session.status === 'working');
  return createQuery(() => {
    isWorking();
    return client.changes.landing.query({ id: session.id });
  });
}

/** Shows a dialog's fields once the hub has said what can be done. */
export function LandingViewGate(props: {
  view: QueryState<LandingView>;
  children: (view: Accessor<LandingView>) => JSX.Element;
}): JSX.Element {
  return (
    <Show
      when={props.view.value()}
      fallback={
        <Show when={props.view.error()} fallback={<Waiting>Looking at the repository…</Waiting>}>
          <LoadProblem
            title="The repository could not be read"
            problem={props.view.error()}
            onRetry={props.view.reload}
          />
        </Show>
      }
    >
      {(view) => props.children(view)}
    </Show>
  );
}
