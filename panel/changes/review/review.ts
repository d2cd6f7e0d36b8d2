import { type Accessor, createMemo, createSignal, untrack } from 'solid-js';
import type { ChangeList, Checkpoint } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createQuery } from '../../hub/query.ts';
import { type ReviewedRun, runsIn } from './runs.ts';

export type TaskReview = {
  checkpoints: Accessor<Checkpoint[]>;
  runs: Accessor<ReviewedRun[]>;
  /** The run on show, or nothing for the whole task. */
  run: Accessor<ReviewedRun | undefined>;
  showRun: (requestId: string) => void;
  /** In place: the list also has what only someone else changed. */
  showsOthers: Accessor<boolean>;
  showOthers: (isShown: boolean) => void;
  list: Accessor<ChangeList | undefined>;
  error: Accessor<string | undefined>;
  /** Looks at the files again. */
  refresh: () => void;
};

/** What a task changed, as of its latest checkpoint. None of it needs the worker. */
export function createTaskReview(session: Session): TaskReview {
  const { client } = useHub();
  const { id } = session;
  const latest = createMemo(() => session.changes?.checkpoint);
  const [requestId, showRun] = createSignal('');
  const [showsOthers, showOthers] = createSignal(false);

  // A look takes a checkpoint if there is anything new, and the rest follows from that. If every list took one, a
  // busy agent would keep the pane reloading.
  const look = createQuery(() => client.changes.list.query({ id, from: untrack(latest) }));
  const history = createQuery(() => (latest() ? client.changes.checkpoints.query({ id }) : undefined));
  const checkpoints = (): Checkpoint[] => history.value() ?? [];
  const runs = createMemo(() => runsIn(checkpoints()));
  const run = createMemo(() => runs().find((each) => each.requestId === requestId()));
  const from = createMemo(() => run()?.from);
  const to = createMemo(() => run()?.to ?? latest());
  const baseCommit = createMemo(() => session.checkout?.baseCommit);
  const list = createQuery(() => {
    baseCommit();
    return to() ? client.changes.list.query({ id, from: from(), to: to(), own: !showsOthers() }) : undefined;
  });

  return {
    checkpoints,
    runs,
    run,
    showRun,
    showsOthers,
    showOthers,
    list: list.value,
    error: () => list.error() ?? look.error() ?? history.error(),
    refresh() {
      for (const query of [look, history, list]) query.reload();
    },
  };
}
