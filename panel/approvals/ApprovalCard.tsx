import Clock from 'lucide-solid/icons/clock';
import ShieldQuestion from 'lucide-solid/icons/shield-question-mark';
import { createSignal, type JSX, onCleanup, onMount, Show } from 'solid-js';
import type { Approval, Decision } from '../../protocol/approvals.ts';
import type { CallAccess } from '../../protocol/confinement.ts';
import { revealHidden } from '../../protocol/text.ts';
import { connectionOf } from '../../protocol/transcript/confined.ts';
import { errorCode } from '../../router/client/core.ts';
import { usePanel } from '../context/panel.ts';
import { describeFailure } from '../hub/failure.ts';
import { May } from '../hub/May.tsx';
import { Revealed } from '../transcript/tools/Revealed.tsx';
import { createArming } from '../ui/arming.ts';
import { Button } from '../ui/Button.tsx';
import { isComposing, isShortcut, shortcutLabel } from '../ui/keys.ts';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { toast } from '../ui/Toasts.tsx';
import { createClock, formatMoment, formatSpan } from '../ui/time.ts';
import { PromptBody } from './PromptBody.tsx';
import { PromptOffers } from './PromptOffers.tsx';
import './approvals.css';

const MAX_REASON_LENGTH = 1000;

export type ApprovalCardProps = {
  approval: Approval;
  /** Changes when the card has moved on screen, which disarms its buttons for a moment. */
  position?: number;
  /** Shown at the end of the heading. */
  children?: JSX.Element;
  /** The keyboard asks for the next (1) or previous (-1) approval. */
  onStep: (by: number) => void;
  /** The card is going away, or Escape was pressed, while it holds the focus. */
  onLeave: (cause: 'closed' | 'escape') => void;
};

function meaningOf({ access, call }: Approval): string {
  if (access === 'full') return 'Approving runs this unconfined, with your full rights.';
  if (call.name === 'network') return 'The command stays confined, and can send this host whatever it may read.';
  return 'Approving runs this confined.';
}

export function ApprovalCard(props: ApprovalCardProps): JSX.Element {
  const { hub, reasons } = usePanel();
  const now = createClock(1000);
  const [reason, setReason] = reasons(props.approval);
  const [deciding, setDeciding] = createSignal(false);
  const [cutOff, setCutOff] = createSignal(false);
  const held = (): boolean => props.approval.state === 'awaiting-identity';
  const isConnection = (): boolean => connectionOf(props.approval.call) !== null;
  const armed = createArming(() => [props.position, held()]);
  let card: HTMLElement | undefined;
  let body: HTMLDivElement | undefined;
  let reasonField: HTMLInputElement | undefined;

  const blocked = (): string | false =>
    (!hub.can('approve') && 'This token cannot decide') ||
    hub.offline() ||
    (held() && 'The worker has not identified itself yet') ||
    (deciding() && 'Waiting for the hub') ||
    (!armed() && 'One moment');

  async function decide(decision: Decision, access?: CallAccess, first?: () => Promise<unknown>): Promise<void> {
    if (blocked()) return;
    setDeciding(true);
    const { id } = props.approval;
    try {
      await first?.();
      const given = decision === 'denied' ? reason()?.trim() : undefined;
      await hub.client.approval.decide.mutate({ id, decision, access, reason: given || undefined });
      // Emptied, not closed: the field may hold the focus, which the card passes on when it goes.
      if (reason()) setReason('');
    } catch (error) {
      setDeciding(false);
      toast(`Could not decide: ${describeFailure(error)}`, errorCode(error) === 'CONFLICT' ? 'neutral' : 'failed');
    }
  }

  function addReason(): void {
    if (!hub.can('approve')) return;
    setReason(reason() ?? '');
    queueMicrotask(() => reasonField?.focus());
  }

  const keys: Record<string, () => void> = {
    d: () => decide('denied'),
    r: addReason,
    j: () => props.onStep(1),
    k: () => props.onStep(-1),
    escape: () => props.onLeave('escape'),
  };

  function onKeyDown(event: KeyboardEvent): void {
    if (event.target instanceof HTMLInputElement) return;
    const bare = event.ctrlKey || event.metaKey || event.altKey ? undefined : keys[event.key.toLowerCase()];
    // No single letter approves: a sentence typed with the focus in the wrong place must not run a command.
    const run = isShortcut(event, 'enter') ? () => decide('approved') : bare;
    if (!run) return;
    event.preventDefault();
    // A held key must not decide the approval that comes next.
    if (!event.repeat) run();
  }

  /** The shortcut never denies. Nor does it approve over a written reason, whose author meant to deny. */
  function onReasonEnter(event: KeyboardEvent): void {
    if (!event.ctrlKey && !event.metaKey) return void decide('denied');
    if (!isShortcut(event, 'enter')) return;
    if (!reason()?.trim()) return void decide('approved');
    toast(`Enter denies with this reason. Clear it to approve with ${shortcutLabel('Enter')}.`, 'neutral');
  }

  function onReasonKey(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    if (event.key === 'Enter' && !event.repeat) onReasonEnter(event);
    if (event.key !== 'Escape') return;
    card?.focus();
    setReason(null);
  }

  const measure = (): void => void setCutOff(!!body && body.scrollHeight - body.scrollTop - body.clientHeight > 4);
  const sizes = new ResizeObserver(measure);
  onMount(() => {
    for (const element of [body, body?.firstElementChild]) if (element) sizes.observe(element);
  });
  onCleanup(() => {
    sizes.disconnect();
    // The rest of a reason that is being typed must not become keys for the next approval, or a message.
    const interrupted = document.activeElement === reasonField && !deciding();
    if (card?.contains(document.activeElement) && !interrupted) queueMicrotask(() => props.onLeave('closed'));
  });

  return (
    <article
      ref={card}
      class="approval"
      tabIndex={-1}
      aria-label={`Approval for ${revealHidden(props.approval.call.name)} in ${hub.titleOf(props.approval.sessionId)}`}
      onKeyDown={onKeyDown}
    >
      <div class="approval-head row">
        <ShieldQuestion />
        <h2 class="truncate">Allow {isConnection() ? 'a connection' : revealHidden(props.approval.call.name)}?</h2>
        <div class="approval-aside row">{props.children}</div>
      </div>
      <Show when={props.approval.caution}>
        {(caution) => (
          <div class="approval-caution">
            <NoticeBox tone="attention">{revealHidden(caution())}.</NoticeBox>
          </div>
        )}
      </Show>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll long arguments */}
      <div ref={body} class="approval-body" tabIndex={0} onScroll={measure}>
        <PromptBody approval={props.approval} />
      </div>
      <div class="approval-more small">
        <Show when={cutOff()}>
          <span>More below: scroll to read it all</span>
        </Show>
      </div>
      <p class="approval-scope muted small">
        {meaningOf(props.approval)}{' '}
        <Show when={props.approval.workspace} fallback="The workspace is not known.">
          {(workspace) => (
            <>
              Workspace:{' '}
              <code class="tool-path">
                <Revealed text={workspace()} />
              </code>
            </>
          )}
        </Show>
      </p>
      <Show when={reason() !== null}>
        <input
          ref={reasonField}
          class="approval-reason text-input"
          aria-label="Reason for denying"
          placeholder="Tell the agent why, then press Enter"
          maxLength={MAX_REASON_LENGTH}
          value={reason() ?? ''}
          onInput={(event) => setReason(event.currentTarget.value)}
          onKeyDown={onReasonKey}
        />
      </Show>
      <May scope="approve">
        <PromptOffers
          approval={props.approval}
          blocked={blocked()}
          onConfined={(first) => decide('approved', 'confined', first)}
        />
      </May>
      <div class="approval-foot row">
        <span class="approval-status grow row muted small" title={formatMoment(props.approval.deadlineAt)}>
          <Show
            when={!held()}
            fallback={
              <>
                <Spinner />
                Checking which worker asked
              </>
            }
          >
            <Clock />
            Expires in {formatSpan(props.approval.deadlineAt - now())}
          </Show>
        </span>
        <May scope="approve" fallback={<span class="muted small">This token cannot decide.</span>}>
          <Show when={reason() === null}>
            <kbd class="approval-keys">{shortcutLabel('Enter')} approves · D denies · R adds a reason</kbd>
            <Button variant="ghost" onClick={addReason}>
              Add reason
            </Button>
          </Show>
          <Button blocked={blocked()} onClick={() => decide('denied')}>
            Deny
          </Button>
          <Button variant="primary" blocked={blocked()} onClick={() => decide('approved')}>
            {isConnection() ? 'Allow once' : 'Approve'}
          </Button>
        </May>
      </div>
    </article>
  );
}

/** Gives the keyboard to a card inside `container`. False when there is none. */
export function focusCard(container: HTMLElement | undefined, index = 0): boolean {
  const cards = container?.querySelectorAll<HTMLElement>('.approval') ?? [];
  const card = cards[Math.max(0, Math.min(index, cards.length - 1))];
  card?.focus();
  return card !== undefined;
}
