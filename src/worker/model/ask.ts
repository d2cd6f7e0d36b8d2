/** Asks a model about a conversation, leaving out what it turns out to refuse, so that one bad part ruins nothing. */
import { z } from 'zod';
import type { ModelDelta } from '../../../protocol/extensions.ts';
import { ModelError } from '../../model-api/core/failure.ts';
import type { EngineHost } from '../engine/engine.ts';
import type { SavedState } from '../state/snapshot.ts';
import { tokensOf } from './context-size.ts';
import { type History, type HistorySource, historyFor, NO_OMISSIONS, type Omissions } from './history.ts';
import type { Answer, Provider } from './provider.ts';

const KEPT_AS = 'model_omissions';
const MAX_LEFT_OUT = 1000;
const LAST_RESORT = 'If every message fails like this, compact the conversation.';
const ABOUT_REASONING = /signature|encrypted|thinking|reasoning/i;

/** They hold for the one model that refused. Another may well see the images. */
const keptSchema = z.object({
  version: z.literal(1),
  origin: z.string(),
  attachments: z.array(z.string()),
  reasoningThrough: z.number(),
});

export type Question = { source: HistorySource; signal: AbortSignal; onDelta?: (delta: ModelDelta) => void };

export function omissionsFor({ extras }: SavedState, provider: Provider): Omissions {
  const kept = keptSchema.safeParse(extras[KEPT_AS]).data;
  return kept?.origin === provider.audience.origin ? kept : NO_OMISSIONS;
}

/** What to try after a refusal, the least loss first. Providers word a bad attachment in too many ways to tell. */
function remediesFor(refusal: ModelError, history: History, given: Omissions, state: SavedState): Omissions[] {
  const { all, untried } = history.attachments;
  const leaveOut = (keys: string[]): Omissions => ({
    ...given,
    attachments: [...given.attachments, ...keys].slice(-MAX_LEFT_OUT),
  });
  const remedies: Omissions[] = [];
  if (history.hasReasoning && ABOUT_REASONING.test(refusal.message)) {
    remedies.push({ ...given, reasoningThrough: state.loop?.committed_response_sequence ?? 0 });
  }
  if (untried.length > 0) remedies.push(leaveOut(untried));
  if (all.length > untried.length) remedies.push(leaveOut(all));
  return remedies;
}

function noticeOf(before: Omissions, after: Omissions, refusal: ModelError): { kind: string; message: string } {
  if (after.attachments === before.attachments) {
    return { kind: 'reasoning', message: `The model goes on without its earlier reasoning. ${refusal.message}` };
  }
  const count = after.attachments.length - before.attachments.length;
  const what = count === 1 ? 'An attachment is' : 'Attachments are';
  return {
    kind: 'attachment',
    message: `${what} left out for this model, which answers without it. ${refusal.message}`,
  };
}

/** An omission is kept only once it has helped. Otherwise the first refusal is what is thrown. */
export async function askModel(
  { conversation, emit }: EngineHost,
  provider: Provider,
  { source, ...rest }: Question,
): Promise<Answer & { digest: string | undefined }> {
  const { audience } = provider;
  const size = tokensOf(source);
  const send = async ({ prompt, digest }: History) => ({
    ...(await provider.complete({ prompt, size, ...rest })),
    digest,
  });
  const isRefusal = (error: unknown): error is ModelError => error instanceof ModelError && error.kind === 'refused';

  const given = omissionsFor(conversation.state, provider);
  const history = historyFor(audience, source, given);
  try {
    return await send(history);
  } catch (refusal) {
    if (!isRefusal(refusal)) throw refusal;
    for (const omissions of remediesFor(refusal, history, given, conversation.state)) {
      try {
        const answer = await send(historyFor(audience, source, omissions));
        conversation.keep(KEPT_AS, { ...omissions, version: 1, origin: audience.origin });
        emit('model_notice', noticeOf(given, omissions, refusal));
        return answer;
      } catch (error) {
        if (!isRefusal(error)) throw error;
      }
    }
    const hasPast = history.prompt.messages.length > 1;
    throw hasPast ? new ModelError('refused', `${refusal.message} ${LAST_RESORT}`) : refusal;
  }
}
