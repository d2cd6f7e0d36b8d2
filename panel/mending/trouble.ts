import type { FailureCause } from '../../protocol/model-use.ts';
import type { Session } from '../../protocol/session.ts';
import { lastRunOf, sessionState } from '../hub/session-status.ts';
import { CHANGE_SPEC } from '../sessions/actions.tsx';
import { asSentence } from '../ui/words.ts';
import { obstacleOf, type Remedy } from './obstacle.ts';

const MAX_SUMMARY_LENGTH = 300;

/** What mends a failed model request. Where the cause is known that comes first, and retries by itself. */
export function remediesFor(session: Session, cause: FailureCause | null): Remedy[] {
  if (!CHANGE_SPEC.applies(session)) return [];
  // Another agent has its own login, and its own idea of where its model is.
  if (session.spec.acp && cause === 'key') return session.lastFailure?.keyName ? ['key', 'sign-in'] : ['sign-in'];
  if (cause === null || (session.spec.acp && cause !== 'budget')) return ['change'];
  return cause === 'key' ? ['key', 'change'] : [cause];
}

/** Why a session has failed, in one line, for a list of many. */
export function troubleOf(session: Session): { summary: string; remedies: Remedy[] } | undefined {
  const { lastFailure } = session;
  const obstacle = obstacleOf(session);
  if (obstacle?.tone === 'failed') {
    const summary = `${obstacle.text} ${asSentence(obstacle.detail ?? '')}`.slice(0, MAX_SUMMARY_LENGTH);
    return { summary, remedies: obstacle.remedies };
  }
  const state = sessionState(session);
  if (state === 'unfinished') {
    const why = lastRunOf(session)?.detail || 'it reached its limit of model exchanges';
    return { summary: asSentence(`Unfinished: ${why}`).slice(0, MAX_SUMMARY_LENGTH), remedies: ['continue'] };
  }
  if (state !== 'run-failed') return undefined;
  const summary = asSentence(lastFailure?.message || 'The run failed.').slice(0, MAX_SUMMARY_LENGTH);
  const remedies = lastFailure ? remediesFor(session, lastFailure.cause) : [];
  return { summary, remedies: [...remedies, 'continue'] };
}
