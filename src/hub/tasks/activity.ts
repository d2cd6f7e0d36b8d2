import type { Entry } from '../../../protocol/entries.ts';
import { readEvent } from '../../../protocol/events.ts';
import { planProgress } from '../../../protocol/plan-progress.ts';
import type { TaskActivity } from '../../../protocol/tasks.ts';
import { describeCall } from '../../../protocol/transcript/describe.ts';
import { Signal } from '../../system/signal.ts';
import type { Links } from '../link/links.ts';
import type { Streams } from '../link/stream.ts';
import type { Plans } from '../plans/plans.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { EntryRows } from '../store/entry-rows.ts';
import { wordsIn } from './said.ts';

const LINE_LENGTH = 200;
const UPDATE_INTERVAL_MS = 400;
/** Sessions read in one turn of the event loop. */
const SLICE = 50;
const LOOK_BACK = { entries: 30, bytes: 256 * 1024 };

export type ActivityOptions = { sessions: Sessions; links: Links; streams: Streams; plans: Plans; rows: EntryRows };

function oneLine(text: string): string {
  const start = text.trimStart().slice(0, 2 * LINE_LENGTH);
  return start
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, LINE_LENGTH)
    .toWellFormed();
}

/** Without the marks of Markdown that would only be noise on one line. */
function prose(text: string): string {
  return oneLine(
    text
      .trimStart()
      .slice(0, 2 * LINE_LENGTH)
      .replace(/^#+ |^```.*|\*\*|`/gm, ''),
  );
}

function lastSentence(tail: string): string {
  return prose(
    tail
      .trimEnd()
      .split(/\n|(?<=[.!?]) /)
      .at(-1) ?? '',
  );
}

function callUnderWay(newestFirst: Entry[]): string | null {
  for (const entry of newestFirst) {
    const event = entry.kind === 'event' ? readEvent(entry) : null;
    if (event?.name === 'tool_results' || event?.name === 'run_finished' || event?.name === 'run_started') return null;
    const [call, ...others] = event?.name === 'tool_calls' ? event.calls : [];
    if (!call) continue;
    const { action, target } = describeCall(call);
    return oneLine(`${action} ${target}${others.length > 0 ? ` and ${others.length} more` : ''}`);
  }
  return null;
}

/** A line on each task, for a list of them all. It costs nothing while nobody watches. */
export class Activities {
  readonly #known = new WeakMap<SessionState, { through: number; activity: TaskActivity }>();

  constructor(private readonly options: ActivityOptions) {}

  /** Every task that is not archived, newest first, and then those that changed, a few times a second at most. */
  async *watch(signal: AbortSignal): AsyncGenerator<TaskActivity[]> {
    const { sessions, links, streams } = this.options;
    const dirty = new Set(sessions.where(({ archived }) => !archived).reverse());
    const sent = new WeakMap<SessionState, string>();
    const wake = new Signal();
    const touch = (session: SessionState): void => {
      if (dirty.size === 0) queueMicrotask(() => wake.notify());
      dirty.add(session);
    };
    const newsOf = (session: SessionState): TaskActivity[] => {
      if (session.deleted || session.record.parent || session.record.archived) return [];
      const stored = this.#read(session);
      const doing = lastSentence(streams.textOf(session).slice(-LINE_LENGTH)) || stored.doing;
      const activity = { ...stored, doing: session.live.activeRunId === null ? null : doing };
      const text = JSON.stringify(activity);
      if (sent.get(session) === text) return [];
      sent.set(session, text);
      return [activity];
    };

    links.on('delta', touch).on('event', touch);
    sessions.on('changed', touch);
    try {
      while (await wake.until(() => dirty.size > 0, { signal })) {
        const due = [...dirty];
        dirty.clear();
        for (let start = 0; start < due.length; start += SLICE) {
          // Also lets the entry that caused this be committed.
          await Bun.sleep(1);
          const news = due.slice(start, start + SLICE).flatMap(newsOf);
          if (news.length > 0) yield news;
        }
        await Bun.sleep(UPDATE_INTERVAL_MS);
      }
    } finally {
      links.off('delta', touch).off('event', touch);
      sessions.off('changed', touch);
    }
  }

  #read(session: SessionState): TaskActivity {
    const { rows } = this.options;
    const { last } = rows.bounds(session.key);
    const known = this.#known.get(session);
    if (known?.through === last) return known.activity;
    const entries = rows.read(session.key, { after: 0, before: last + 1 }, 'newest', LOOK_BACK).reverse();
    const words = entries
      .values()
      .map(wordsIn)
      .find((text) => /\S/.test(text));
    const activity = {
      id: session.id,
      doing: callUnderWay(entries),
      words: words ? prose(words) : (known?.activity.words ?? ''),
      plan: this.#planOf(session),
    };
    this.#known.set(session, { through: last, activity });
    return activity;
  }

  #planOf(session: SessionState): TaskActivity['plan'] {
    try {
      const progress = planProgress(this.options.plans.read(session).markdown);
      return progress.total > 0 ? progress : null;
    } catch {
      // The session's own page says why its plan cannot be read.
      return null;
    }
  }
}
