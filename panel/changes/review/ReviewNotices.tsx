import { type JSX, Show } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { usePanel } from '../../context/panel.ts';
import { Button } from '../../ui/Button.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { asSentence } from '../../ui/words.ts';
import { PathList } from './PathList.tsx';
import type { TaskReview } from './review.ts';

/** What the list of files does not show. `isCovering`: the pane hides the conversation, and its approvals. */
export function ReviewNotices(props: { session: Session; review: TaskReview; isCovering: boolean }): JSX.Element {
  const panel = usePanel();
  const { list, error, refresh, showsOthers, showOthers } = props.review;
  const leftOut = (): string[] => list()?.leftOut ?? [];
  return (
    <>
      <Show when={props.isCovering && props.session.pendingApprovals > 0}>
        <NoticeBox
          tone="attention"
          role="status"
          actions={
            <Button size="sm" onClick={() => panel.review(false)}>
              Show it
            </Button>
          }
        >
          An approval waits for you.
        </NoticeBox>
      </Show>
      <Show when={list()?.files.length ? error() : undefined}>
        {(problem) => (
          <NoticeBox
            tone="failed"
            role="alert"
            actions={
              <Button size="sm" onClick={refresh}>
                Try again
              </Button>
            }
          >
            This list may be out of date. {asSentence(problem())}
          </NoticeBox>
        )}
      </Show>
      <Show when={showsOthers() || list()?.others}>
        <NoticeBox
          actions={
            <Button size="sm" onClick={() => showOthers(!showsOthers())}>
              {showsOthers() ? 'Hide them' : 'Show them'}
            </Button>
          }
        >
          {showsOthers()
            ? 'Files that someone else changed are listed too.'
            : `Someone else changed ${plural(list()?.others ?? 0, 'other file')} meanwhile.`}
        </NoticeBox>
      </Show>
      <Show when={list()?.stale}>
        <NoticeBox tone="attention">
          The task's pod is gone or silent, and may have left later work. A message or a landing fetches that.
        </NoticeBox>
      </Show>
      <Show when={list()?.truncated}>
        <NoticeBox tone="attention">
          Only the first {plural(list()?.files.length ?? 0, 'file')} are listed. If a build made them, have the agent
          add them to <code>.gitignore</code>.
        </NoticeBox>
      </Show>
      <Show when={leftOut().length > 0}>
        <NoticeBox>
          <details>
            <summary>{plural(leftOut().length, 'file')} left out</summary>
            <p class="muted small">
              Too large, unreadable or filtered, so not shown, restored or landed. Copy by hand any that you need.
            </p>
            <PathList paths={leftOut()} />
          </details>
        </NoticeBox>
      </Show>
    </>
  );
}
