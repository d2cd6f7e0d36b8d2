import FileDiff from 'lucide-solid/icons/file-diff';
import Maximize2 from 'lucide-solid/icons/maximize-2';
import Redo2 from 'lucide-solid/icons/redo-2';
import Undo2 from 'lucide-solid/icons/undo-2';
import X from 'lucide-solid/icons/x';
import { createSignal, type JSX, Match, onMount, Show, Switch } from 'solid-js';
import { focusComposer } from '../composer/focus.ts';
import { usePanel } from '../context/panel.ts';
import type { SessionViewProps } from '../feed/view-props.ts';
import { May } from '../hub/May.tsx';
import { sessionTitle } from '../hub/session-status.ts';
import { Button, IconButton } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { CommentDock } from './comments/CommentDock.tsx';
import { createPendingComments } from './comments/pending.ts';
import { FileBrowser } from './file/FileBrowser.tsx';
import { createDelivery } from './landing/delivery.tsx';
import { RestoreDialog, redoTarget } from './restore/RestoreDialog.tsx';
import { RangeBar } from './review/RangeBar.tsx';
import { ReviewNotices } from './review/ReviewNotices.tsx';
import { createTaskReview } from './review/review.ts';
import { createSeenMarks } from './review/seen.ts';
import { LoadProblem, Waiting } from './review/states.tsx';
import './changes.css';

export default function ChangesPane(props: SessionViewProps): JSX.Element {
  const panel = usePanel();
  const { session } = props;
  const review = createTaskReview(session);
  const seen = createSeenMarks(session);
  const comments = createPendingComments(session);
  const delivery = session.checkout && createDelivery(session);
  const [isRestoring, setRestoring] = createSignal(false);
  const [isWide, setWide] = createSignal(false);
  const canRedo = (): boolean => redoTarget(review.checkpoints()) !== undefined && !review.run();
  let bar: HTMLDivElement | undefined;

  onMount(
    () => (panel.narrow() || document.activeElement?.id === 'changes-toggle') && !comments.draft() && bar?.focus(),
  );

  function close(focus = (): void => document.getElementById('changes-toggle')?.focus()): void {
    panel.review(false);
    queueMicrotask(focus);
  }

  function nothingChanged(): string {
    if (review.run()) return 'This run changed no file. Choose another above, or the whole task.';
    if (session.status === 'working') return 'Changes show when the run ends. To see them sooner, look now.';
    if (session.checkout?.landed)
      return `Everything has landed on ${session.checkout.base}. Give the agent more to do, or archive the session.`;
    return 'What the agent changes shows here after each run.';
  }

  return (
    <>
      <h1 class="changes-title sr-only">{sessionTitle(session)}</h1>
      <div ref={bar} class="changes-bar bar row" tabIndex={-1} data-wide={isWide() || undefined}>
        <h2>Changes</h2>
        <span class="grow truncate muted small">
          {session.checkout ? `${session.checkout.branch} → ${session.checkout.base}` : 'In your own folder'}
        </span>
        <May scope="admin">
          <Button
            size="sm"
            variant="ghost"
            blocked={panel.hub.offline() || (review.checkpoints().length < 2 && 'There is nothing to go back to yet')}
            onClick={() => setRestoring(true)}
          >
            {canRedo() ? <Redo2 /> : <Undo2 />}
            {canRedo() ? 'Redo…' : 'Undo…'}
          </Button>
        </May>
        <Show when={!panel.narrow()}>
          <IconButton label="Fill the window" aria-pressed={isWide()} onClick={() => setWide(!isWide())}>
            <Maximize2 />
          </IconButton>
        </Show>
        <IconButton label="Close changes" onClick={() => close()}>
          <X />
        </IconButton>
      </div>
      <RangeBar review={review} seen={seen} entries={props.feed.entries()} />
      <div class="changes-notices">
        <ReviewNotices session={session} review={review} isCovering={panel.narrow() || isWide()} />
        {delivery && <delivery.Notices />}
      </div>
      <Switch
        fallback={
          <Waiting>{session.checkout?.state === 'preparing' ? 'Making the checkout…' : 'Looking for changes…'}</Waiting>
        }
      >
        <Match when={review.list()?.files.length ? review.list() : undefined}>
          {(list) => <FileBrowser session={session} list={list()} seen={seen} comments={comments} />}
        </Match>
        <Match when={review.error()}>
          <LoadProblem title="The changes could not be loaded" problem={review.error()} onRetry={review.refresh} />
        </Match>
        <Match when={review.list()}>
          <Empty
            icon={<FileDiff />}
            title="No changes"
            actions={
              <Show
                when={session.status === 'working'}
                fallback={
                  <May scope="send">
                    <Button onClick={() => close(focusComposer)}>Write to the agent</Button>
                  </May>
                }
              >
                <Button onClick={review.refresh}>Look now</Button>
              </Show>
            }
          >
            {nothingChanged()}
          </Empty>
        </Match>
      </Switch>
      <May scope="send">
        <CommentDock session={session} list={review.list()} comments={comments} />
      </May>
      <div class="changes-foot row">
        <p class="grow muted small">
          {review.list()?.files.length && panel.hub.can('send') ? 'Press a line’s number to comment.' : ''}
        </p>
        {delivery && (
          <May scope="admin">
            <delivery.Buttons />
          </May>
        )}
      </div>
      <Show when={isRestoring()}>
        <RestoreDialog
          session={session}
          review={review}
          entries={props.feed.entries()}
          onClose={() => setRestoring(false)}
        />
      </Show>
    </>
  );
}
