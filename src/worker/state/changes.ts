/** Every way in which the conversation changes. A live worker and one that reads the journal apply them alike. */
import { z } from 'zod';
import type { Call } from '../../../protocol/worker-data.ts';
import {
  type Loop,
  type SavedState,
  type SavedStep,
  savedCallSchema,
  savedResultSchema,
  sectionSchema,
  stepSchema,
  turnSchema,
} from './snapshot.ts';

const MAX_EARLIER_REQUESTS = 256;

export const conversationChangeSchema = z.discriminatedUnion('kind', [
  /** A request that adds no turn was admitted. */
  z.object({ kind: z.literal('request'), request_id: z.string() }),
  z.object({ kind: z.literal('begin') }),
  z.object({ kind: z.literal('turn'), turn: turnSchema }),
  z.object({ kind: z.literal('step'), step: stepSchema }),
  z.object({ kind: z.literal('call'), call: savedCallSchema }),
  z.object({ kind: z.literal('results'), step: z.int(), results: z.array(savedResultSchema) }),
  z.object({ kind: z.literal('extra'), key: z.string(), value: z.unknown() }),
  z.object({ kind: z.literal('summary'), sections: z.array(sectionSchema), memory_file: z.string() }),
  z.object({ kind: z.literal('end'), status: z.string(), error: z.string() }),
]);
export type ConversationChange = z.infer<typeof conversationChangeSchema>;

export function openCalls({ model_response, invoke_returns = [] }: SavedStep): Call[] {
  const answered = new Set(invoke_returns.map(({ query }) => query.id));
  return (model_response.invokes ?? []).filter(({ id }) => !answered.has(id));
}

export function currentSteps(state: SavedState): SavedStep[] {
  return state.turns.at(-1)?.agent_loop_step ?? [];
}

/** The requests that the conversation is known to have admitted, oldest first. */
export function admittedRequests({ earlier_requests, turns }: SavedState): string[] {
  return [...earlier_requests, ...turns.map(({ source }) => source.request_id)];
}

function loopOf(state: SavedState): Loop {
  state.loop ??= {
    status: 'idle',
    phase: 'ready',
    completed_exchanges: 0,
    committed_response_sequence: 0,
    error: '',
    pending_results: [],
  };
  return state.loop;
}

function addStep(state: SavedState, step: SavedStep): void {
  const loop = loopOf(state);
  const { interrupted, invokes = [] } = step.model_response;
  if (!interrupted) loop.completed_exchanges += 1;
  loop.committed_response_sequence += 1;
  if (invokes.length > 0) loop.phase = 'tools';
  currentSteps(state).push(step);
}

export function applyChange(state: SavedState, change: ConversationChange): void {
  const steps = currentSteps(state);
  switch (change.kind) {
    case 'request':
      state.earlier_requests = [...state.earlier_requests, change.request_id].slice(-MAX_EARLIER_REQUESTS);
      return;
    case 'begin':
      Object.assign(loopOf(state), { status: 'running', phase: 'model', completed_exchanges: 0, error: '' });
      return;
    case 'turn':
      state.turns.push(change.turn);
      return;
    case 'step':
      addStep(state, change.step);
      return;
    case 'call':
      steps.at(-1)?.model_response.invokes?.push(change.call);
      return;
    case 'results': {
      const step = steps[change.step];
      if (step) step.invoke_returns = [...(step.invoke_returns ?? []), ...change.results];
      const isWaiting = steps.some(
        (each) => (each.model_response.invokes?.length ?? 0) > (each.invoke_returns?.length ?? 0),
      );
      Object.assign(loopOf(state), { phase: isWaiting ? 'tools' : 'model', pending_results: [] });
      return;
    }
    case 'extra':
      state.extras[change.key] = change.value;
      return;
    case 'summary':
      state.earlier_requests = admittedRequests(state).slice(-MAX_EARLIER_REQUESTS);
      state.system_prompt = { sections: change.sections };
      state.turns = [];
      state.extras.memory_file = change.memory_file;
      return;
    case 'end':
      Object.assign(loopOf(state), { status: change.status, phase: 'ready', error: change.error });
      return;
    default:
      change satisfies never;
  }
}
