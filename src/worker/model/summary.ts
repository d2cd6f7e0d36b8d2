import { ModelError } from '../../model-api/core/failure.ts';
import type { EngineHost } from '../engine/engine.ts';
import { renderTurns } from '../state/markdown.ts';
import type { SavedTurn } from '../state/snapshot.ts';
import { omissionsFor } from './ask.ts';
import { BYTES_PER_TOKEN, tokensOf } from './context-size.ts';
import { type HistorySource, historyFor } from './history.ts';
import type { Provider } from './provider.ts';

const MAX_SHRINKS = 6;
/** The share of the window that a request for a summary may take, whole and as plain text. */
const WHOLE_SHARE = 0.92;
const PLAIN_SHARE = 0.6;
const RESULT_CHARACTERS = 2000;

export type SummaryRequest = {
  host: EngineHost;
  provider: Provider;
  signal: AbortSignal;
  /** What to sum up, under the task's own system prompt and tools, with the request for it as `closing`. */
  source: Required<HistorySource>;
  /** The provider has just refused this conversation as too long. */
  isOverfull: boolean;
  /** Called when the model has answered, whether or not its summary is then accepted. */
  onExchange(): void;
};

function withoutMiddle(text: string, length: number): string {
  const half = Math.ceil(length / 2);
  return text.length <= length ? text : `${text.slice(0, half)}\n\n[The middle is left out.]\n\n${text.slice(-half)}`;
}

/** Long results go first: what was said matters more. */
function asText(turns: SavedTurn[]): string {
  const shortened = turns.map((turn) => ({
    ...turn,
    agent_loop_step: turn.agent_loop_step.map((step) => ({
      ...step,
      invoke_returns: step.invoke_returns?.map((result) => ({
        ...result,
        output: { ...result.output, raw: withoutMiddle(result.output.raw, RESULT_CHARACTERS) },
      })),
    })),
  }));
  return renderTurns(shortened);
}

/** `null` if the model calls a tool instead. */
async function ask(
  { host, provider, signal, onExchange }: SummaryRequest,
  source: HistorySource,
): Promise<string | null> {
  const { prompt } = historyFor(provider.audience, source, omissionsFor(host.conversation.state, provider));
  const { reply, cost } = await provider.complete({ prompt, size: tokensOf(source), signal });
  host.emit('model_cost', { purpose: 'summary', cost });
  onExchange();
  if (reply.calls.length > 0) return null;
  if (reply.ending === 'cut') throw new Error('The summary reached the output limit. Raise max_tokens.');
  return reply.text.trim();
}

function isRefusal(error: unknown): boolean {
  return error instanceof ModelError && (error.kind === 'refused' || error.kind === 'too-long');
}

/**
 * The conversation goes as the task sent it, which the provider has cached. But one that it refuses is the one that
 * most needs a summary, so it is then sent as plain text without tools, with more of its middle left out each time.
 */
export async function askForSummary(request: SummaryRequest): Promise<string> {
  const { provider, source, signal, isOverfull } = request;
  const window = (await provider.facts.window(false, signal)) ?? Infinity;
  if (!isOverfull && tokensOf(source) < window * WHOLE_SHARE) {
    const summary = await ask(request, source).catch((error) => (isRefusal(error) ? null : Promise.reject(error)));
    if (summary !== null) return summary;
  }

  const text = asText(source.turns);
  const charactersPerToken = (BYTES_PER_TOKEN * text.length) / Buffer.byteLength(text);
  let length = Math.min(text.length, window * PLAIN_SHARE * charactersPerToken);
  for (let shrinks = 0; ; shrinks += 1, length /= 2) {
    const closing = `${withoutMiddle(text, length)}\n\n---\n\n${source.closing}`;
    try {
      const summary = await ask(request, { system: source.system, tools: [], turns: [], closing });
      if (summary === null) throw new Error('The model called a tool instead of writing a summary.');
      return summary;
    } catch (error) {
      if (!isRefusal(error) || shrinks === MAX_SHRINKS) throw error;
    }
  }
}
