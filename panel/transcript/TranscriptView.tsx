import MessageSquare from 'lucide-solid/icons/message-square';
import { createEffect, createMemo, createSignal, type JSX, Match, on, Show, Switch } from 'solid-js';
import type { InputPart } from '../../protocol/content.ts';
import { isOpen } from '../../protocol/requests.ts';
import type { Session } from '../../protocol/session.ts';
import { foldLooks, type Looks } from '../../protocol/transcript/looks.ts';
import type { Row } from '../../protocol/transcript/rows.ts';
import { usePanel } from '../context/panel.ts';
import type { SessionFeed } from '../feed/feed.ts';
import { isAwake } from '../hub/session-status.ts';
import { Button } from '../ui/Button.tsx';
import { Empty } from '../ui/Empty.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { Spinner } from '../ui/Spinner.tsx';
import { TranscriptContext, type TranscriptSlots } from './base/context.ts';
import { targetIn } from './base/found.ts';
import { LIVE_KEY, RowList } from './RowList.tsx';
import { Activity } from './rows/Activity.tsx';
import { RowView } from './rows/RowView.tsx';
import { LooksLine } from './tools/LooksLine.tsx';
import { details } from './tools/load-details.ts';
import './transcript.css';

/** A session's conversation. It fills a flex parent. The address may name an entry to open at. */
export function TranscriptView(props: {
  feed: SessionFeed;
  session: Session;
  onPutBack(content: InputPart[]): void;
  slots: TranscriptSlots;
}): JSX.Element {
  const { route } = usePanel();
  const [found, setFound] = createSignal<string>();

  const { reader } = props.feed;
  const target = createMemo(() => targetIn(route().query));

  const items = createMemo(() => foldLooks(props.feed.rows()));
  const byKey = createMemo(() => new Map(props.feed.rows().map((row) => [row.key, row])));
  const runsOfLooks = createMemo(() => items().filter((item) => item.kind === 'looks'));
  const looksOf = createMemo(
    () => new Map(runsOfLooks().flatMap((looks) => [looks, ...looks.rows].map(({ key }) => [key, looks] as const))),
  );
  /** A call that is being read stays in sight when the next one makes a run of the two. */
  const isUnfolded = ({ key, rows }: Looks): boolean =>
    reader.isOpen(
      key,
      rows.some((row) => reader.wasTouched(row.key)),
    );
  /** The run under way shows before the inputs that wait for it. */
  const liveIndex = createMemo(() => props.feed.rows().findLastIndex((row) => !isQueued(row)) + 1);
  const keys = createMemo(() => {
    const shown = items().flatMap((item) => (item.kind === 'looks' && isUnfolded(item) ? [item, ...item.rows] : item));
    const waiting = props.feed.rows().length - liveIndex();
    return shown.map(({ key }) => key).toSpliced(shown.length - waiting, 0, LIVE_KEY);
  });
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
    if (key === undefined) return;
    const looks = looksOf().get(key);
    if (looks) reader.open(looks.key);
    // What opens on a response is its reasoning.
    if (byKey().get(key)?.kind !== 'response' || target()?.kind === 'reasoning') reader.open(key);
  }

  function draw(key: string, onMarked: (offset: number) => void): JSX.Element {
    if (key === LIVE_KEY)
      return <Activity before={props.feed.rows().slice(Math.max(0, liveIndex() - 64), liveIndex())} />;
    return (
      <Switch>
        <Match when={byKey().get(key)}>
          {(row) => (
            <RowView
              row={row()}
              folded={looksOf().has(key)}
              found={found() === key ? target() : undefined}
              onMarked={onMarked}
            />
          )}
        </Match>
        <Match when={looksOf().get(key)}>
          {(looks) => (
            <LooksLine
              looks={looks()}
              isOpen={isUnfolded(looks())}
              onToggle={() => reader.toggle(key, isUnfolded(looks()))}
            />
          )}
        </Match>
      </Switch>
    );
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
      {/* Fetched before the first click needs it. */}
      <div class="transcript" onPointerMove={details} onFocusIn={details}>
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
            <RowList feed={props.feed} keys={keys()} target={target()} onFound={onFound}>
              {draw}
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
