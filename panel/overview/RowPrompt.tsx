import { createEffect, createSignal, type JSX, on, Show } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';
import { focusCard } from '../approvals/ApprovalCard.tsx';
import { PromptCard } from '../approvals/PromptCard.tsx';
import { sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { focusTaskField } from '../start/focus.ts';
import { useBoard } from './board.ts';

/** A task's oldest open approval or question, to be answered in place. */
export default function RowPrompt(props: { approval: Approval; others: number }): JSX.Element {
  const hub = useHub();
  const board = useBoard();
  const [position, setPosition] = createSignal(0);
  let holder: HTMLDivElement | undefined;
  const page = (): HTMLElement | undefined => document.querySelector<HTMLElement>('.overview') ?? undefined;
  const index = (): number => (holder ? [...document.querySelectorAll('.task-prompt')].indexOf(holder) : 0);

  // A card that has moved under the pointer is disarmed for a moment.
  createEffect(on([board.layout, board.shifts], () => setPosition(holder?.offsetTop ?? 0)));

  return (
    <div ref={holder} class="task-prompt">
      <PromptCard
        approval={props.approval}
        position={position()}
        onStep={(by) => focusCard(page(), index() + by)}
        onLeave={(cause) => (cause === 'escape' ? focusTaskField() : focusCard(page()))}
      >
        <Show when={props.approval.family.length > 0}>
          <a class="truncate" href={sessionHref(props.approval.sessionId)}>
            {hub.titleOf(props.approval.sessionId)}
          </a>
        </Show>
        <Show when={props.others > 0}>
          <span class="small">{props.others} more after this</span>
        </Show>
      </PromptCard>
    </div>
  );
}
