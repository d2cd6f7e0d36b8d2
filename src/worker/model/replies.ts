/** What is kept of a reply, and what the model is told about one that falls short. */
import { textPart } from '../../../protocol/content.ts';
import type { Reply } from '../../model-api/core/api.ts';
import type { Response } from '../state/snapshot.ts';
import type { Answer } from './provider.ts';

/** `note` goes to the model, `notice` to the person while it is asked again, and `error` when that has not helped. */
export type Shortfall = { kind: string; note: string; notice: string; error: string };

const CUT_ERROR = 'The response reached the output limit again and again. Raise max_tokens, or ask for less.';

const CUT_CALL: Shortfall = {
  kind: 'length',
  note:
    'Your last response reached the output limit inside a tool call, so none of its calls was run. Write less at ' +
    'a time: for a long file, write its first part, and add the rest with further calls.',
  notice: 'The response reached the output limit inside a call, which was not run. The model is told to write less.',
  error: CUT_ERROR,
};

const CUT_TEXT: Shortfall = {
  kind: 'length',
  note: 'Your last response reached the output limit and was cut off. Give it again in full, but shorter.',
  notice: 'The response reached the output limit. The model is asked for a shorter one.',
  error: CUT_ERROR,
};

export function shortfallOf({ ending, reason, text, calls }: Reply): Shortfall | null {
  if (ending === 'cut') return calls.length > 0 ? CUT_CALL : CUT_TEXT;
  if (text.trim() !== '' || calls.length > 0) return null;
  return {
    kind: 'empty',
    note: 'Your last response was empty. Go on with the task, or give your answer.',
    notice: 'The model gave no answer and made no call. It is asked again.',
    error: `The model gave no answer and made no call, also when asked again (finish reason "${reason}").`,
  };
}

/** A reply that fell short keeps its text, and loses its calls and with them its signed reasoning. */
export function responseOf({ reply, cost, digest }: Answer & { digest?: string }, origin: string): Response {
  const shortfall = shortfallOf(reply);
  return {
    content: [textPart(reply.text)],
    ...(reply.reasoning && { reasoning: textPart(reply.reasoning) }),
    ...(reply.calls.length > 0 && !shortfall && { invokes: reply.calls }),
    ...(cost && { cost }),
    extras: shortfall ? { origin, note: shortfall.note } : { origin, digest, ...reply.replay },
  };
}
