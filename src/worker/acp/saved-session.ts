import { asObject, asString } from '../../../protocol/json.ts';
import type { EngineHost } from '../engine/engine.ts';

export type SavedSession = {
  sessionId: string;
  /** How many of the conversation's turns were sent to it. */
  turns: number;
  /** The total that it last reported. */
  usd: number;
  /** What it is told with its next message. */
  untold: string;
  /** The mode that it was left in, if one was ever chosen. */
  mode: string;
};

export function savedSession({ conversation }: EngineHost): SavedSession {
  const { session_id, turns, usd, untold, mode } = asObject(conversation.state.extras.acp);
  return {
    sessionId: asString(session_id),
    turns: Number(turns) || 0,
    usd: Number(usd) || 0,
    untold: asString(untold),
    mode: asString(mode),
  };
}

export function saveSession(host: EngineHost, change: Partial<SavedSession>): void {
  const before = savedSession(host);
  const isAnother = change.sessionId !== undefined && change.sessionId !== before.sessionId;
  const { sessionId, turns, usd, untold, mode } = { ...before, ...(isAnother && { usd: 0 }), ...change };
  host.conversation.keep('acp', {
    session_id: sessionId,
    turns,
    ...(usd > 0 && { usd }),
    ...(untold && { untold }),
    ...(mode && { mode }),
  });
}
