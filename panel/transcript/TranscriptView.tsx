import MessageSquare from 'lucide-solid/icons/message-square';
import { createEffect, createMemo, createSignal, type JSX, Match, on, Show, Switch } from 'solid-js';
import type { InputPart } from '../../protocol/content.ts';
import { isOpen } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import type { Row } from '../../protocol/transcript/rows.ts';
import type { SessionFeed } from '../feed/feed.ts';
import { isAwake } from '../hub/session-status.ts';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { TranscriptContext, type TranscriptSlots } from './base/context.ts';
import { LIVE_KEY, RowList } from './RowList.tsx';
import { Activity } from './rows/Activity.tsx';
import { RowView } from './rows/RowView.tsx';
import './transcript.css';

/** A session's conversation. It fills a flex parent. `at` is a cursor to open at and highlight. */
export function TranscriptView(props: {
  feed: SessionFeed;
  session: Session;
  at?: number;
  onPutBack(content: InputPart[]): void;
  slots: TranscriptSlots;
}): JSX.Element {
  const [found, setFound] = createSignal<string>();

  const byKey = createMemo(() => new Map(props.feed.rows().map((row) => [row.key, row])));
  /** The run under way shows before the inputs that wait for it. */
  const liveIndex = createMemo(() => props.feed.rows().findLastIndex((row) => !isQueued(row)) + 1);
  const keys = createMemo(() => [...byKey().keys()].toSpliced(liveIndex(), 0, LIVE_KEY));
  const blank = createMemo(
    () =>
      !props.feed.hasOlder() &&
      !props.feed.hasNewer() &&
      !props.session.activeRunId &&
      props.feed.rows().every(isRoutine),
  );

  const historyOccasion = createMemo(() => {
    const { identity, worker } = props.session;
    const wanted = props.feed.historyWanted();
    const able = isAwake(props.session) && worker?.capabilities.includes('session-history');
    return able && wanted !== null ? `${identity.workerId} ${identity.since} ${wanted}` : null;
  });
  createEffect(on(historyOccasion, (occasion) => occasion && props.feed.loadHistory()));

  function onFound(key: string | undefined): void {
    setFound(key);
    if (key !== undefined && byKey().get(key)?.kind !== 'response') props.feed.reader.open(key);
  }

  return (
    <TranscriptContext.Provider
      value={{
        feed: () => props.feed,
        session: () => props.session,
        onPutBack: (content) => props.onPutBack(content),
        slots: props.slots,
        isOpen: (key, atFirst) => props.feed.reader.isOpen(key, atFirst),
        toggle: (key, atFirst) => props.feed.reader.toggle(key, atFirst),
      }}
    >
      <div class="transcript">
        <Show when={props.feed.problem()}>
          <div class="transcript-problem">
            <NoticeBox
              tone="failed"
              role="alert"
              actions={
                <Button size="sm" onClick={() => props.feed.refresh()}>
                  Try again
                </Button>
              }
            >
              The conversation could not be loaded: {props.feed.problem()}
            </NoticeBox>
          </div>
        </Show>
        <Switch>
          <Match when={!props.feed.ready()}>
            <p class="transcript-loading row muted" role="status" hidden={!!props.feed.problem()}>
              <Spinner /> Loading the conversation
            </p>
          </Match>
          <Match when={blank()}>
            <Empty
              icon={<MessageSquare />}
              title={props.session.requests.some(isOpen) ? 'Nothing has run yet' : 'No messages yet'}
            >
              {invitation(props.session)}
            </Empty>
          </Match>
          <Match when={props.feed} keyed>
            <RowList feed={props.feed} keys={keys()} at={props.at} onFound={onFound}>
              {(key) =>
                key === LIVE_KEY ? (
                  <Activity before={props.feed.rows().slice(Math.max(0, liveIndex() - 64), liveIndex())} />
                ) : (
                  <Show when={byKey().get(key)}>{(row) => <RowView row={row()} found={found() === key} />}</Show>
                )
              }
            </RowList>
          </Match>
        </Switch>
      </div>
    </TranscriptContext.Provider>
  );
}

function isQueued(row: Row): boolean {
  return row.kind === 'input' && row.state === 'sent';
}

function isRoutine(row: Row): boolean {
  return row.kind === 'notice' && row.tone === 'plain' && (row.code === 'process' || row.code === 'mode');
}

function invitation(session: Session): string {
  if (session.parent) return 'Its parent has not given this subagent a task.';
  const promise = 'You will see each step here as the agent works.';
  return session.requests.some(isOpen) ? promise : `Describe a task below. ${promise}`;
}
