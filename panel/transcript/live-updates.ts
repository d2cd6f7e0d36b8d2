import { type Accessor, batch, createMemo, createSignal, onCleanup } from 'solid-js';
import type { Entry, StreamUpdate } from '../../protocol/entries.ts';
import type { HubClient } from '../../router/client/core.ts';

/** A hidden tab gets no frames, so a timer and a count also empty the queue. */
const FLUSH_MS = 250;
const MAX_QUEUED = 2000;

export type Draft = { after: number; text: string; reasoning: string };

type Handlers = { onEntries(entries: Entry[]): void; onError(error: unknown): void };

function applyUpdate(draft: Draft | null, update: StreamUpdate): Draft | null {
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
  return entry.kind === 'event' && (entry.event === 'model_response' || entry.event === 'run_finished');
}

/** A session's log and stream subscriptions, applied together once per frame. */
export function createLiveUpdates(
  client: HubClient,
  id: string,
  handlers: Handlers,
): { draft: Accessor<Draft | null>; follow(page: Entry[]): void } {
  const [draft, setDraft] = createSignal<Draft | null>(null);
  const [settled, setSettled] = createSignal(0);
  let queued: Entry[] = [];
  let nextDraft: Draft | null = null;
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
      if (entries.length > 0) handlers.onEntries(entries);
    });
  }

  function schedule(): void {
    if (queued.length > MAX_QUEUED) flush();
    else scheduled ??= { frame: requestAnimationFrame(flush), timer: setTimeout(flush, FLUSH_MS) };
  }

  function stop(): void {
    for (const subscription of subscriptions) subscription.unsubscribe();
    cancelFlush();
    queued = [];
  }

  /** Starts, or starts over, after the newest page of the log. */
  function follow(page: Entry[]): void {
    stop();
    setSettled(page.findLast(endsDraft)?.cursor ?? 0);
    const { onError } = handlers;
    subscriptions = [
      client.session.onEvents.subscribe(
        { id, lastEventId: page.at(-1)?.cursor.toString() },
        {
          onData({ data }) {
            queued = queued.concat(data.entries);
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

  onCleanup(stop);
  return {
    follow,
    draft: createMemo(() => {
      const current = draft();
      return current && current.after >= settled() && (current.text || current.reasoning) ? current : null;
    }),
  };
}
