import { ErrorBoundary, type JSX, lazy, Show } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import './summary.css';

const OverlapMark = lazy(() => import('./OverlapMark.tsx'));

export function LineCounts(props: { added: number; removed: number }): JSX.Element {
  return (
    <span class="changes-counts">
      <span data-sign="+">+{props.added.toLocaleString()}</span>{' '}
      <span data-sign="-">−{props.removed.toLocaleString()}</span>
    </span>
  );
}

/** Nothing for a task that has changed nothing. */
export function TaskCounts(props: { session: Session }): JSX.Element {
  return (
    <>
      <Show when={props.session.checkout}>
        {/* A mark that cannot be loaded must not cost the list of sessions. */}
        <ErrorBoundary fallback={null}>
          <OverlapMark session={props.session} />
        </ErrorBoundary>
      </Show>
      <Show when={props.session.changes?.files ? props.session.changes : undefined}>
        {(changes) => <LineCounts added={changes().added} removed={changes().removed} />}
      </Show>
    </>
  );
}
