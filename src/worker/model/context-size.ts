/** How many tokens a conversation takes: the provider's last count, and an estimate of what has been added since. */
import type { InputPart } from '../../../protocol/content.ts';
import type { SavedStep, SavedTurn } from '../state/snapshot.ts';
import type { HistorySource } from './history.ts';

export const BYTES_PER_TOKEN = 3.5;
/** About what providers count for an image that they have scaled down. */
const ATTACHMENT_TOKENS = 1600;

function ofText(text: string): number {
  return Buffer.byteLength(text) / BYTES_PER_TOKEN;
}

function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

function ofInput(parts: InputPart[]): number {
  return sum(parts.map(({ modality, raw }) => (modality === 'text' ? ofText(raw) : ATTACHMENT_TOKENS)));
}

function ofResults({ invoke_returns = [] }: SavedStep): number {
  return sum(invoke_returns.map(({ output, images = [] }) => ofText(output.raw) + images.length * ATTACHMENT_TOKENS));
}

function ofResponse({ model_response: { content, invokes = [] } }: SavedStep): number {
  const calls = invokes.map((call) => JSON.stringify(call.arguments ?? {}));
  return sum([...content.map(({ raw }) => raw), ...calls].map(ofText));
}

export function tokensOfTurns(turns: SavedTurn[]): number {
  const ofSteps = turns.flatMap((turn) => turn.agent_loop_step.map((step) => ofResponse(step) + ofResults(step)));
  return Math.ceil(sum(turns.map((turn) => ofInput(turn.user_input.content))) + sum(ofSteps));
}

export function tokensOf({ system, tools, turns, closing = '' }: HistorySource): number {
  let added = ofText(closing);
  for (const turn of turns.toReversed()) {
    for (const step of turn.agent_loop_step.toReversed()) {
      const { cost, extras } = step.model_response;
      added += ofResults(step);
      // Another agent's count, which names no origin, is a sum over many requests.
      if (cost && extras?.origin) return Math.ceil(cost.prompt + cost.generated + added);
      added += ofResponse(step);
    }
    added += ofInput(turn.user_input.content);
  }
  return Math.ceil(added + ofText(system) + ofText(JSON.stringify(tools)));
}
