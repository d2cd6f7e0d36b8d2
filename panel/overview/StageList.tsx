import Columns from 'lucide-solid/icons/columns-3';
import { createMemo, createSignal, For, type JSX, Show } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { May } from '../hub/May.tsx';
import { sessionTitle } from '../hub/session-status.ts';
import { triesHref } from '../tries/route.ts';
import { Button } from '../ui/Button.tsx';
import { useBoard } from './board.ts';
import { STAGE_LABELS, type Stage } from './groups.ts';
import { TaskRow } from './TaskRow.tsx';

/** Rows drawn at first. What is done is rarely looked at again. */
const FIRST_ROWS: Record<Stage, number> = { 'needs-you': 50, working: 50, review: 20, done: 5 };
const MORE_ROWS = 100;

function Tries(props: { id: string; first: Session }): JSX.Element {
  const { layout } = useBoard();
  return (
    <li class="task-tries">
      <div class="task-tries-head row">
        <Columns />
        <span class="grow truncate">{sessionTitle(props.first)}</span>
        <a class="button" data-size="sm" href={triesHref(props.id)}>
          Compare<span class="sr-only"> the tries of {sessionTitle(props.first)}</span>
        </a>
      </div>
      <ul>
        <For each={layout().tries.get(props.first)}>{(session) => <TaskRow session={session} isTry />}</For>
      </ul>
    </li>
  );
}

/** One folder's tasks in one stage. */
export function StageList(props: { stage: Stage; folderName: string; tasks: Session[] }): JSX.Element {
  const { archiver, layout } = useBoard();
  const [limit, setLimit] = createSignal(FIRST_ROWS[props.stage]);
  const label = (): string => `${STAGE_LABELS[props.stage]} in ${props.folderName}`;
  const sessions = createMemo(() => props.tasks.flatMap((first) => layout().tries.get(first) ?? []));
  const isAllSelected = createMemo(() => sessions().every((session) => archiver.selected().has(session)));
  return (
    <div class="stage" data-stage={props.stage}>
      <div class="stage-head row muted small">
        <h3 class="grow">
          {STAGE_LABELS[props.stage]} <span class="stage-count">{props.tasks.length}</span>
        </h3>
        <May scope="admin">
          <Show when={sessions().length > 1}>
            <Button variant="ghost" size="sm" onClick={() => archiver.select(sessions(), !isAllSelected())}>
              {isAllSelected() ? 'Select none' : 'Select all'}
              <span class="sr-only">: {label()}</span>
            </Button>
          </Show>
        </May>
      </div>
      <ul aria-label={label()} style={{ '--rows': Math.min(props.tasks.length, limit()) }}>
        <For each={props.tasks.slice(0, limit())}>
          {(first) => (
            <Show when={first.tries} fallback={<TaskRow session={first} />}>
              {(tries) => <Tries id={tries().id} first={first} />}
            </Show>
          )}
        </For>
      </ul>
      <Show when={props.tasks.length > limit()}>
        <Button class="stage-more" variant="ghost" size="sm" onClick={() => setLimit(limit() + MORE_ROWS)}>
          Show {Math.min(props.tasks.length - limit(), MORE_ROWS)} more
          <span class="sr-only">: {label()}</span>
        </Button>
      </Show>
    </div>
  );
}
