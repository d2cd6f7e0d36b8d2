/** A request is a message, a continue or a compact, from the moment that the hub takes it to its end. */
import type { z } from 'zod';
import type { Entry } from './entries.ts';
import type { Spend } from './model-use.ts';
import type { holdSchema, requestDeliverySchema, requestViewSchema } from './request-schemas.ts';
import type { Cost, RunStatus } from './worker-data.ts';

export type RequestDelivery = z.infer<typeof requestDeliverySchema>;
export type RequestView = z.infer<typeof requestViewSchema>;
export type Hold = z.infer<typeof holdSchema>;

export type PromptOutcome = {
  /** `rejected`: the worker refused it. `unknown`: its end was not seen, and it may or may not have run. */
  status: RunStatus | 'rejected' | 'unknown';
  /** The model's last message, or `""` if the run ended on a tool call. */
  answer: string;
  /** The worker shortened the answer and could not supply the rest. */
  truncated: boolean;
  error: string;
  requestId: string;
  /** `null` if the run never began. */
  runId: string | null;
  /** Summed over the run's responses; `null` if none reported any. */
  tokens: Cost | null;
  /** What the run has cost, its summaries and subagents included. */
  cost: Spend;
};

/** `entries` are the next ones of the request's run. The last update has the `outcome`. */
export type RequestUpdate = {
  request: RequestView;
  hold: Hold | null;
  entries: Entry[];
  outcome: PromptOutcome | null;
};

export function isOpen(request: RequestView): boolean {
  return request.endedAt === null;
}

/** It has left the queue, and has not ended. */
export function isInFlight(request: RequestView): boolean {
  return isOpen(request) && request.state !== 'queued';
}

/** Sent into a run that was under way, and not yet taken up by it. Until it is, it can still be withdrawn. */
export function isSteering({ state, runId }: RequestView): boolean {
  return state === 'sent' && runId !== null;
}

/** The requests that are not in the log yet, in the order in which the model will get them. */
export function waitingRequests<Each extends RequestView>(requests: readonly Each[]): Each[] {
  const waiting = requests.filter((request) => request.preview !== null);
  const followed = new Set(waiting.map(({ follows }) => follows));
  const rank = ({ requestId, state, delivery }: RequestView): number => {
    if (state !== 'queued') return 0;
    return delivery === 'steer' || followed.has(requestId) ? 1 : 2;
  };
  return waiting.sort((a, b) => rank(a) - rank(b));
}
