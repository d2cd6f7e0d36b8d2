import ChevronLeft from 'lucide-solid/icons/chevron-left';
import ChevronRight from 'lucide-solid/icons/chevron-right';
import { createMemo, createSignal, type JSX, Show } from 'solid-js';
import { focusComposer, returnToComposer } from '../composer/focus.ts';
import { sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import { concerns } from '../hub/family.ts';
import { IconButton } from '../ui/Button.tsx';
import { onShortcut, shortcutLabel } from '../ui/keys.ts';
import { focusCard } from './ApprovalCard.tsx';
import { PromptCard } from './PromptCard.tsx';

/** A session's open approvals and its subagents', one at a time. It takes the focus only when asked to. */
export function ApprovalDock(props: { sessionId: string; onAnswered?: () => void }): JSX.Element {
  const hub = useHub();
  const open = createMemo(() => hub.approvals.filter((approval) => concerns(approval, props.sessionId)));
  const [chosenId, setChosenId] = createSignal<string>();
  const index = (): number =>
    Math.max(
      open().findIndex((approval) => approval.id === chosenId()),
      0,
    );
  const step = (by: number): void => void setChosenId(open().at((index() + by) % open().length)?.id);
  let dock: HTMLDivElement | undefined;

  onShortcut('j', () => focusCard(dock));

  function leave(cause: 'closed' | 'escape'): void {
    if (cause === 'closed') props.onAnswered?.();
    if (cause === 'escape') focusComposer();
    else if (!focusCard(dock)) returnToComposer();
  }

  return (
    <div ref={dock} class="approval-dock">
      <span class="sr-only" role="status">
        {open().length > 0 && `${open().length} to approve. Press ${shortcutLabel('J')} to review.`}
      </span>
      <Show when={open()[index()]} keyed>
        {(approval) => (
          <PromptCard approval={approval} onStep={step} onLeave={leave}>
            <Show
              when={approval.sessionId !== props.sessionId}
              fallback={<kbd class="approval-shortcut">{shortcutLabel('J')} to review</kbd>}
            >
              <a class="truncate" href={sessionHref(approval.sessionId)}>
                {hub.titleOf(approval.sessionId)}
              </a>
            </Show>
            <Show when={open().length > 1}>
              <IconButton label="Previous approval" onClick={() => step(-1)}>
                <ChevronLeft />
              </IconButton>
              <span class="small">
                {index() + 1} of {open().length}
              </span>
              <IconButton label="Next approval" onClick={() => step(1)}>
                <ChevronRight />
              </IconButton>
            </Show>
          </PromptCard>
        )}
      </Show>
    </div>
  );
}
