import { type Accessor, batch, createMemo, createSignal, onCleanup } from 'solid-js';
import type { Content } from '../../protocol/content.ts';
import type { Entry, EntryPage } from '../../protocol/entries.ts';
import { readEvent } from '../../protocol/events.ts';
import { errorMessage } from '../../protocol/text.ts';
import type { Row } from '../../protocol/transcript/rows.ts';
import type { AnswerSource, Cost, History } from '../../protocol/worker-data.ts';
import type { HubClient } from '../../router/client/core.ts';
import { onDemand } from '../ui/on-demand.ts';
import { HeldLog, type Limits } from './held-log.ts';
import { createLiveOutputs } from './live-outputs.ts';
import { createLiveUpdates, type StreamedDraft } from './live-updates.ts';
import { createReader, type Reader } from './reader.ts';

/** Small, so that opening a long session costs what a short one does. */
const FIRST_PAGE = 100;
const PAGE = 200;
const RETRY_MS = 1000;

const joiner = onDemand(() => import('../../protocol/transcript/history.ts'));

export type SessionFeed = {
  /** False until the first page has come. */
  ready: Accessor<boolean>;
  /** Rises each time the window is put back at the end of the log. */
  reopened: Accessor<number>;
  /** Why the log could not be read, until it can. */
  problem: Accessor<string | null>;
  entries: Accessor<Entry[]>;
  rows: Accessor<Row[]>;
  hasOlder: Accessor<boolean>;
  hasNewer: Accessor<boolean>;
  crowded: Accessor<boolean>;
  /** The response being generated. */
  draft: Accessor<StreamedDraft | null>;
  /** What a running call has printed so far. */
  outputOf(callId: string): string | undefined;
  reader: Reader;
  usage: Accessor<Cost | null>;
  /** Changes whenever the worker's history is worth asking for again; `null` while the log needs none. */
  historyWanted: Accessor<number | null>;
  /** Reloads the newest page and the worker's history. Like every load here, it never rejects. */
  refresh(): Promise<void>;
  loadHistory(): Promise<void>;
  loadOlder(): Promise<void>;
  loadNewer(): Promise<void>;
  /** Moves the window to the end of the log, or to a cursor, unless it is there already. */
  moveTo(place: number | 'latest'): Promise<void>;
  /** While the reader is not following, a full window stops growing instead of dropping what they are reading. */
  setFollowing(following: boolean): void;
  fetchAnswer(source: AnswerSource): Promise<Content[]>;
};

function latestCost(entries: Entry[]): Cost | null {
  for (const entry of entries.toReversed()) {
    const event = entry.kind === 'event' ? readEvent(entry) : null;
    if (event?.name === 'model_response' && event.cost) return event.cost;
  }
  return null;
}

/** The open session's log: a window that follows its end or moves through it. Ends with the calling owner. */
export function createSessionFeed(client: HubClient, id: string): SessionFeed {
  let limits: Limits = { entries: FIRST_PAGE, bytes: Number.POSITIVE_INFINITY };
  let following = true;
  let paging = false;
  let historyLoad = Promise.resolve();
  let retry: ReturnType<typeof setTimeout> | undefined;
  /** Each rises to disown the loads asked for earlier. */
  const asked = { window: 0, history: 0 };

  const [log, setLog] = createSignal(new HeldLog(limits, [], false), { equals: false });
  /** The newest cursor that the subscription has passed. */
  const [latest, setLatest] = createSignal(0);
  const [reopened, setReopened] = createSignal(0);
  const [problem, setProblem] = createSignal<string | null>(null);
  const [history, setHistory] = createSignal<History | null>(null);
  const [usage, setUsage] = createSignal<Cost | null>(null);

  const ready = createMemo(() => reopened() > 0);
  const hasOlder = createMemo(() => log().hasOlder);
  const hasNewer = createMemo(() => log().last < latest());
  const rows = createMemo(() => {
    const { transcript } = log();
    const known = history();
    const joined =
      known && joiner()?.joinHistory(transcript.rounds, known, { hasOlder: hasOlder(), hasNewer: hasNewer() });
    return joined ?? transcript.rows();
  });

  const live = createLiveUpdates(client, id, (entries) => {
    if (!hasNewer()) {
      log().append(entries, following ? 'oldest' : 'newest');
      setLog(log());
    }
    setLatest(entries.at(-1)?.cursor ?? latest());
    setUsage((before) => latestCost(entries) ?? before);
    // The window may hold entries that the log no longer does.
    if (entries.some((entry) => entry.kind === 'notice' && entry.code === 'pruned')) void openLatest();
  });

  function page(range: { before?: number; after?: number }, size: number): Promise<EntryPage> {
    return client.session.events.query({ id, ...range, limit: Math.ceil(Math.min(size, limits.entries / 4)) });
  }

  /** Applies a reply unless the window has been replaced since it was asked for. */
  async function load<Reply>(request: () => Promise<Reply>, apply: (reply: Reply) => void): Promise<boolean> {
    const turn = asked.window;
    try {
      const reply = await request();
      if (turn !== asked.window) return true;
      setProblem(null);
      apply(reply);
    } catch (error) {
      if (turn !== asked.window) return true;
      setProblem(errorMessage(error));
      return false;
    }
    return true;
  }

  async function openLatest(): Promise<void> {
    asked.window += 1;
    clearTimeout(retry);
    const loaded = await load(
      () => Promise.all([client.hub.info.query(), client.session.events.query({ id, limit: FIRST_PAGE })]),
      ([info, newest]) =>
        batch(() => {
          limits = { entries: info.limits.transcriptEvents, bytes: info.limits.transcriptBytes };
          const held = setLog(new HeldLog(limits, newest.entries, newest.hasOlder));
          setLatest(held.last);
          setUsage((before) => latestCost(newest.entries) ?? before);
          setReopened((count) => count + 1);
          live.follow(newest.entries);
        }),
    );
    if (!loaded) retry = setTimeout(openLatest, RETRY_MS);
  }

  async function openAt(cursor: number): Promise<void> {
    asked.window += 1;
    await load(
      () => Promise.all([page({ before: cursor + 1 }, FIRST_PAGE), page({ after: cursor }, FIRST_PAGE)]),
      ([older, newer]) => {
        const held = new HeldLog(limits, older.entries, older.hasOlder);
        held.append(newer.entries, 'newest');
        setLog(held);
      },
    );
  }

  async function extend(range: { before?: number; after?: number }, apply: (page: EntryPage) => void): Promise<void> {
    if (paging) return;
    paging = true;
    await load(
      () => page(range, PAGE),
      (reply) => {
        // A trim while the page was under way would leave a hole between it and the window.
        if (range.before === log().first || range.after === log().last) apply(reply);
      },
    );
    paging = false;
  }

  async function loadOlder(): Promise<void> {
    if (!hasOlder()) return;
    await extend({ before: log().first }, (older) => {
      const nearest = log().step(older.entries.toReversed()).reverse();
      log().prepend(nearest, older.hasOlder || nearest.length < older.entries.length);
      setLog(log());
      if (!hasNewer()) setUsage((known) => known ?? latestCost(older.entries));
      if (log().trim('newest')) setLog(log());
    });
  }

  async function loadNewer(): Promise<void> {
    if (!hasNewer()) return;
    await extend({ after: log().last }, (newer) => {
      log().append(log().step(newer.entries));
      setLog(log());
      if (log().trim('oldest')) setLog(log());
    });
  }

  /** One load at a time, the latest wish last: a load already under way may predate what is missing. */
  function loadHistory(): Promise<void> {
    const turn = ++asked.history;
    historyLoad = historyLoad.then(async () => {
      if (turn !== asked.history) return;
      // History only adds to the log. Without it, the last good copy stays on show.
      const loaded = await client.session.history.query({ id }).catch(() => null);
      if (loaded) setHistory(loaded);
    });
    return historyLoad;
  }

  void openLatest();
  onCleanup(() => {
    asked.window += 1;
    asked.history += 1;
    clearTimeout(retry);
  });

  return {
    ready,
    reopened,
    problem: () => problem() ?? live.problem(),
    entries: () => log().entries,
    rows,
    hasOlder,
    hasNewer,
    crowded: () => log().crowded,
    draft: live.draft,
    outputOf: createLiveOutputs(client, id),
    reader: createReader(),
    usage,
    historyWanted: createMemo(() => (ready() ? log().transcript.historyCursor || (hasOlder() ? null : 0) : null)),
    refresh: async () => void (await Promise.all([openLatest(), loadHistory()])),
    loadHistory,
    loadOlder,
    loadNewer,
    async moveTo(place) {
      if (place === 'latest') return hasNewer() ? openLatest() : undefined;
      if ((place < log().first && hasOlder()) || (place > log().last && hasNewer())) await openAt(place);
    },
    setFollowing(value) {
      following = value;
    },
    fetchAnswer: (source) => client.session.answer.query({ id, source }),
  };
}
