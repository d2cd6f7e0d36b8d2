import { asObject, asString } from '../../../protocol/json.ts';
import type { EngineHost } from '../engine/engine.ts';

/** The agent's session, how many of the conversation's turns were sent to it, and the dollars that it last reported. */
export type SavedSession = { sessionId: string; turns: number; usd: number };

export function savedSession({ conversation }: EngineHost): SavedSession {
  const { session_id, turns, usd } = asObject(conversation.state.extras.acp);
  return { sessionId: asString(session_id), turns: Number(turns) || 0, usd: Number(usd) || 0 };
}

export function saveSession(host: EngineHost, change: Partial<SavedSession>): void {
  const before = savedSession(host);
  const isAnother = change.sessionId !== undefined && change.sessionId !== before.sessionId;
  const { sessionId, turns, usd } = { ...before, ...(isAnother && { usd: 0 }), ...change };
  host.conversation.keep('acp', { session_id: sessionId, turns, ...(usd > 0 && { usd }) });
}
