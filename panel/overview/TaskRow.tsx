import Archive from 'lucide-solid/icons/archive';
import CircleCheck from 'lucide-solid/icons/circle-check';
import FileDiff from 'lucide-solid/icons/file-diff';
import ListChecks from 'lucide-solid/icons/list-checks';
import { createMemo, type JSX, lazy, Show } from 'solid-js';
import { formatSpend } from '../../protocol/model-use.ts';
import type { Session } from '../../protocol/session.ts';
import { TaskCounts } from '../changes/summary/LineCounts.tsx';
import { usePanel } from '../context/panel.ts';
import { sessionHref } from '../context/route.ts';
import { May } from '../hub/May.tsx';
import { agentName, lastRunOf, STATE_LABELS, sessionState, sessionTitle } from '../hub/session-status.ts';
import Remedies from '../mending/Remedies.tsx';
import { troubleOf } from '../mending/trouble.ts';
import { ModeBadge } from '../modes/ModeBadge.tsx';
import { SessionMenu } from '../sessions/SessionMenu.tsx';
import { STATE_LOOKS, StateIcon } from '../sessions/StateIcon.tsx';
import { IconButton } from '../ui/Button.tsx';
import { Guard } from '../ui/Guard.tsx';
import { formatMoment, formatSpan } from '../ui/time.ts';
import { useBoard } from './board.ts';

const RowPrompt = lazy(() => import('./RowPrompt.tsx'));

/** One task, or with `isTry` one try under its task's heading. */
export function TaskRow(props: { session: Session; isTry?: boolean }): JSX.Element {
  const panel = usePanel();
  const board = useBoard();
  const { session } = props;
  const { archiver } = board;
  const prompts = createMemo(() => board.promptsOf(session));
  const state = createMemo(() => (prompts().length > 0 ? 'needs-you' : sessionState(session)));
  const trouble = createMemo(() => troubleOf(session));
  const isAtRest = (): boolean => state() === 'idle' || state() === 'asleep';
  const isUnlanded = createMemo(() => session.checkout !== null && Boolean(session.changes?.files));
  const title = (): string => (props.isTry ? `Try ${session.tries?.number}` : sessionTitle(session));
  const name = (): string => (props.isTry ? `${title()} of ${sessionTitle(session)}` : title());

  function line(): string {
    const { doing, words = '' } = board.activityOf(session) ?? {};
    if (trouble()) return trouble()?.summary ?? '';
    if (session.waitingForWorker) return `Waits for a free agent, number ${session.waitingForWorker.position} in line`;
    if (state() === 'working') return doing ?? 'Thinking';
    if (state() === 'needs-you') return words || 'Waits for you';
    if (!isAtRest()) return [STATE_LABELS[state()], words].filter(Boolean).join(' · ');
    if (session.checkout?.landed && !isUnlanded()) return `Landed on ${session.checkout.base}`;
    if (lastRunOf(session)?.status === 'cancelled') return ['Cancelled', words].filter(Boolean).join(' · ');
    return words || (session.lastRunId ? 'Finished' : 'No messages yet');
  }

  return (
    <li class="task" data-tone={STATE_LOOKS[state()].tone} data-unread={panel.unread.has(session) || undefined}>
      <div class="task-row">
        <label class="task-mark" inert={!panel.hub.can('admin')}>
          <input
            type="checkbox"
            aria-label={`Select ${name()}`}
            checked={archiver.selected().has(session)}
            onChange={({ currentTarget }) => archiver.select([session], currentTarget.checked)}
          />
          <Show when={isAtRest()} fallback={<StateIcon state={state()} />}>
            {isUnlanded() ? <FileDiff /> : <CircleCheck />}
          </Show>
        </label>
        <div class="task-head row">
          <a
            class="task-title truncate"
            href={sessionHref(session.id)}
            onClick={() => panel.review(isAtRest() && isUnlanded() && !panel.narrow())}
          >
            {title()}
          </a>
          <ModeBadge mode={session.confirmMode} />
        </div>
        <p class="task-line truncate muted small">
          <span class="task-agent">{agentName(session)}</span>
          <span classList={{ toned: trouble() !== undefined }}>{line()}</span>
        </p>
        <div class="task-facts row muted small">
          <Show when={board.activityOf(session)?.plan}>
            {(plan) => (
              <span class="task-plan row" role="img" aria-label={`Plan: ${plan().done} of ${plan().total} done`}>
                <ListChecks />
                {plan().done}/{plan().total}
              </span>
            )}
          </Show>
          <TaskCounts session={session} />
          <Show when={session.cost.usd !== null}>
            <span>{formatSpend(session.cost)}</span>
          </Show>
          <time class="task-age" title={`Started ${formatMoment(session.createdAt)}`}>
            {formatSpan(Math.max(board.now() - session.createdAt, 0)).replace(/^\d+ s$/, 'now')}
          </time>
        </div>
        <div class="task-actions row">
          <May scope="admin">
            <IconButton
              label={`Archive ${name()}`}
              tip="Archive"
              blocked={panel.hub.offline()}
              onClick={() => archiver.archive([session])}
            >
              <Archive />
            </IconButton>
          </May>
          <SessionMenu session={session} label={`More for ${name()}`} />
        </div>
      </div>
      <Show when={trouble()?.remedies.length}>
        <div class="task-remedies row">
          <Remedies session={session} names={trouble()?.remedies ?? []} />
        </div>
      </Show>
      <Show when={prompts()[0]} keyed>
        {(approval) => (
          <Guard>
            <RowPrompt approval={approval} others={prompts().length - 1} />
          </Guard>
        )}
      </Show>
    </li>
  );
}
