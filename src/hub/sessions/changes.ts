import type { SessionChange } from '../../../protocol/session.ts';
import { Signal } from '../../system/signal.ts';
import type { Sessions } from './registry.ts';
import type { SessionState } from './session.ts';
import { sessionView, sessionViews } from './view.ts';

const CHANGE_DELAY_MS = 20;
/** Counters move with every event, and nobody needs them sooner. */
const COUNTER_DELAY_MS = 1000;

/** The whole list, then what changed. A slow reader costs one id per session, however much happens. */
export async function* watchSessions(sessions: Sessions, signal: AbortSignal): AsyncGenerator<SessionChange> {
  const dirty = new Set<string>();
  const wake = new Signal();
  let urgent = false;
  const onCounted = (session: SessionState): void => {
    if (dirty.size === 0) queueMicrotask(() => wake.notify());
    dirty.add(session.id);
  };
  const onChanged = (session: SessionState): void => {
    dirty.add(session.id);
    urgent = true;
    wake.notify();
  };
  sessions.on('counted', onCounted).on('attention', onChanged).on('changed', onChanged).on('removed', onChanged);
  try {
    yield { type: 'all', sessions: await sessionViews(sessions.withStoppedSubagents()) };
    while (await wake.until(() => dirty.size > 0, { signal })) {
      await wake.until(() => urgent, { signal, timeoutMs: COUNTER_DELAY_MS });
      await Bun.sleep(CHANGE_DELAY_MS);
      const ids = [...dirty];
      dirty.clear();
      urgent = false;
      yield {
        type: 'changed',
        sessions: ids.flatMap((id) => sessions.find(id) ?? []).map(sessionView),
        removed: ids.filter((id) => !sessions.find(id)),
      };
    }
  } finally {
    sessions.off('counted', onCounted).off('attention', onChanged).off('changed', onChanged).off('removed', onChanged);
  }
}
