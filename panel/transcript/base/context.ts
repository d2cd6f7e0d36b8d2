import { type Accessor, createContext, useContext } from 'solid-js';
import type { InputPart } from '../../../protocol/content.ts';
import type { Session } from '../../../protocol/session.ts';
import type { SessionFeed } from '../../feed/feed.ts';
import type { Reader } from '../../feed/reader.ts';

export type TranscriptState = Pick<Reader, 'isOpen' | 'toggle'> & {
  feed: Accessor<SessionFeed>;
  session: Accessor<Session>;
  onContinue(): void;
  onPutBack(content: InputPart[]): void;
  /** Gives nothing for a session whose model is not the hub's to change. */
  changeSpec: Accessor<(() => void) | undefined>;
};

export const TranscriptContext = createContext<TranscriptState>();

export function useTranscript(): TranscriptState {
  const state = useContext(TranscriptContext);
  if (!state) throw new Error('useTranscript needs a TranscriptView above it');
  return state;
}
