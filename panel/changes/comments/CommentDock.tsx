import ChevronDown from 'lucide-solid/icons/chevron-down';
import ChevronRight from 'lucide-solid/icons/chevron-right';
import { createEffect, createMemo, createSignal, For, type JSX, on, Show } from 'solid-js';
import type { ChangeList } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { useHub } from '../../hub/context.tsx';
import { Button } from '../../ui/Button.tsx';
import { isComposing, isShortcut, shortcutLabel } from '../../ui/keys.ts';
import { attempt, toast } from '../../ui/Toasts.tsx';
import { CommentCard, CommentPlace } from './CommentCard.tsx';
import type { PendingComment, PendingComments } from './pending.ts';
import { sendComments } from './send.ts';

/** At the foot of the pane and not under its line, so that neither scrolling nor a new diff can take it away. */
function CommentEditor(props: { draft: PendingComment; comments: PendingComments }): JSX.Element {
  let field: HTMLTextAreaElement | undefined;
  const id = createMemo(() => props.draft.id);
  createEffect(on(id, () => field?.focus()));

  function end(how: () => void): void {
    document.getElementById('changes-diff')?.focus();
    how();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    // Esc keeps what was typed: only the button throws it away.
    if (!isShortcut(event, 'enter') && event.key !== 'Escape') return;
    event.preventDefault();
    end(props.comments.save);
  }

  return (
    <div class="changes-editor">
      <CommentPlace comment={props.draft} />
      <textarea
        ref={field}
        class="text-input"
        aria-label="Comment"
        placeholder="What should the agent change here?"
        value={props.draft.text}
        onInput={({ currentTarget }) => props.comments.type(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div class="row">
        <Button size="sm" variant="ghost" onClick={() => end(props.comments.cancel)}>
          Cancel
        </Button>
        <Button
          size="sm"
          tip={shortcutLabel('Enter')}
          blocked={!props.draft.text.trim() && 'Write the comment first'}
          onClick={() => end(props.comments.save)}
        >
          Save comment
        </Button>
      </div>
    </div>
  );
}

export function CommentDock(props: {
  session: Session;
  list: ChangeList | undefined;
  comments: PendingComments;
}): JSX.Element {
  const hub = useHub();
  const [isListed, setListed] = createSignal(false);
  const [isSending, setSending] = createSignal(false);

  async function send(): Promise<void> {
    props.comments.save();
    const sent = props.comments.saved();
    await sendComments(hub.client, props.session.id, props.list, sent);
    props.comments.remove(sent);
    toast(`Sent ${plural(sent.length, 'comment')} to the agent.`);
  }

  async function onSend(): Promise<void> {
    setSending(true);
    await attempt('send the comments', send());
    setSending(false);
  }

  return (
    <>
      <Show when={props.comments.draft()}>
        {(draft) => <CommentEditor draft={draft()} comments={props.comments} />}
      </Show>
      <Show when={props.comments.saved().length > 0}>
        <div class="changes-pending">
          <div class="row">
            <Button size="sm" variant="ghost" aria-expanded={isListed()} onClick={() => setListed(!isListed())}>
              {isListed() ? <ChevronDown /> : <ChevronRight />}
              {plural(props.comments.saved().length, 'comment')}
            </Button>
            <Button size="sm" blocked={hub.offline() || (isSending() && 'Sending')} onClick={onSend}>
              Send to the agent
            </Button>
          </div>
          <Show when={isListed()}>
            <div class="changes-pending-list">
              <For each={props.comments.saved()}>
                {(comment) => <CommentCard comment={comment} comments={props.comments} placed />}
              </For>
            </div>
          </Show>
        </div>
      </Show>
    </>
  );
}
