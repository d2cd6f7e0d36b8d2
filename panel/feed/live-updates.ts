import { type Accessor, batch, createMemo, createSignal, onCleanup } from 'solid-js';
import type { Entry, StreamUpdate } from '../../protocol/entries.ts';
import { readEvent } from '../../protocol/events.ts';
import { errorMessage } from '../../protocol/text.ts';
import type { HubClient } from '../../router/client/core.ts';
import { RESUBSCRIBE_MS } from '../hub/subscription.ts';

/** A hidden tab gets no frames, so a timer and a count also empty the queue. */
const FLUSH_MS = 250;
const MAX_QUEUED = 2000;

export type StreamedDraft = { after: number; text: string; reasoning: string };

function applyUpdate(draft: StreamedDraft | null, update: StreamUpdate): StreamedDraft | null {
  switch (update.type) {
    case 'replace':
      return { after: update.after, text: update.text, reasoning: update.reasoning };
    case 'append':
      return draft && { ...draft, text: draft.text + update.text, reasoning: draft.reasoning + update.reasoning };
    case 'clear':
      return null;
  }
}

function endsDraft(entry: Entry): boolean {
  const name = entry.kind === 'event' && readEvent(entry).name;
  return name === 'model_response' || name === 'run_finished';
}

/** A session's log and stream subscriptions, applied together once per frame. */
export function createLiveUpdates(
  client: HubClient,
  id: string,
  onEntries: (entries: Entry[]) => void,
): { draft: Accessor<StreamedDraft | null>; problem: Accessor<string | null>; follow(page: Entry[]): void } {
  const [draft, setDraft] = createSignal<StreamedDraft | null>(null);
  const [settled, setSettled] = createSignal(0);
  const [problem, setProblem] = createSignal<string | null>(null);
  let cursor: number | undefined;
  let retry: ReturnType<typeof setTimeout> | undefined;
  let queued: Entry[] = [];
  let nextDraft: StreamedDraft | null = null;
  let scheduled: { frame: number; timer: ReturnType<typeof setTimeout> } | null = null;
  let subscriptions: { unsubscribe(): void }[] = [];

  function cancelFlush(): void {
    if (!scheduled) return;
    cancelAnimationFrame(scheduled.frame);
    clearTimeout(scheduled.timer);
    scheduled = null;
  }

  function flush(): void {
    cancelFlush();
    const entries = queued;
    queued = [];
    batch(() => {
      setDraft(nextDraft);
      setSettled((before) => entries.findLast(endsDraft)?.cursor ?? before);
      if (entries.length > 0) onEntries(entries);
    });
  }

  function schedule(): void {
    if (queued.length > MAX_QUEUED) flush();
    else scheduled ??= { frame: requestAnimationFrame(flush), timer: setTimeout(flush, FLUSH_MS) };
  }

  function unsubscribe(): void {
    clearTimeout(retry);
    for (const subscription of subscriptions) subscription.unsubscribe();
  }

  function stop(): void {
    unsubscribe();
    cancelFlush();
    queued = [];
  }

  /** The client resumes after a lost socket by itself, but not after the hub has failed a subscription. */
  function onError(error: unknown): void {
    setProblem(errorMessage(error));
    clearTimeout(retry);
    retry = setTimeout(subscribe, RESUBSCRIBE_MS);
  }

  function subscribe(): void {
    unsubscribe();
    subscriptions = [
      client.session.onEvents.subscribe(
        { id, lastEventId: cursor },
        {
          onStarted: () => setProblem(null),
          onData({ data }) {
            queued = queued.concat(data.entries);
            cursor = data.entries.at(-1)?.cursor ?? cursor;
            schedule();
          },
          onError,
        },
      ),
      client.session.onStream.subscribe(
        { id },
        {
          onData(update) {
            nextDraft = applyUpdate(nextDraft, update);
            schedule();
          },
          onError,
        },
      ),
    ];
  }

  /** Starts, or starts over, after the newest page of the log. */
  function follow(page: Entry[]): void {
    stop();
    setSettled(page.findLast(endsDraft)?.cursor ?? 0);
    cursor = page.at(-1)?.cursor;
    subscribe();
  }

  onCleanup(stop);
  return {
    follow,
    problem,
    draft: createMemo(() => {
      const current = draft();
      return current && current.after >= settled() && (current.text || current.reasoning) ? current : null;
    }),
  };
}
