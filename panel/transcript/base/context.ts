import { type Accessor, createContext, type JSX, useContext } from 'solid-js';
import type { InputPart } from '../../../protocol/content.ts';
import type { Session } from '../../../protocol/session.ts';
import type { InputRow, OutcomeRow } from '../../../protocol/transcript/rows.ts';
import type { SessionFeed } from '../../feed/feed.ts';
import type { Reader } from '../../feed/reader.ts';

/** Buttons that act on the session, which the page around the transcript supplies. */
export type TranscriptSlots = {
  /** Beside a message of the user's. */
  MessageActions: (props: { row: InputRow }) => JSX.Element;
  /** Under a run that did not complete. */
  Remedies: (props: { row: OutcomeRow }) => JSX.Element;
  /** Under the latest run, while no other is on its way. */
  NextSteps: (props: { row: OutcomeRow }) => JSX.Element;
};

export type TranscriptState = Pick<Reader, 'isOpen' | 'toggle'> & {
  feed: Accessor<SessionFeed>;
  session: Accessor<Session>;
  onPutBack(content: InputPart[]): void;
  slots: TranscriptSlots;
};

export const TranscriptContext = createContext<TranscriptState>();

export function useTranscript(): TranscriptState {
  const state = useContext(TranscriptContext);
  if (!state) throw new Error('useTranscript needs a TranscriptView above it');
  return state;
}
