import type { WebSocket } from 'ws';
import { z } from 'zod';
import type { Verdict } from '../../../protocol/approvals.ts';
import { type CallFacts, callFactsSchema } from '../../../protocol/confinement.ts';
import { isTooDeep, parseJson } from '../../../protocol/json.ts';
import { type OpenQuestion, userQuestionsSchema } from '../../../protocol/questions.ts';
import { readCall } from '../../../protocol/read-events.ts';
import { clipBytes } from '../../../protocol/text.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { CLOSE_GRACE_MS, closeSocket, frameText, textOf } from '../http/sockets.ts';

const REQUEST_WAIT_MS = 30_000;
/** Workers cap the size of a reply, and treat a larger one as a denial. */
const MAX_REASON_BYTES = 1024;

const id = z.string().min(1).max(128);
const requestSchema = z.object({
  type: z.literal('confirmation_request'),
  data: z.object({
    worker_id: id,
    session_id: id,
    run_id: id,
    confirmation_id: id,
    call: z.record(z.string(), z.unknown()),
    facts: callFactsSchema.optional(),
    questions: userQuestionsSchema.optional(),
    remaining_ms: z.number().min(0).max(2147483647).optional().catch(undefined),
  }),
});

/** One worker's question, on its own socket. */
export type Confirmation = {
  workerId: string;
  runId: string;
  confirmationId: string;
  call: Call;
  facts: CallFacts | null;
  /** Set when it asks a person for answers, not for leave to run the call. */
  questions?: OpenQuestion[];
  /** How long the worker will still wait, if it says. */
  remainingMs: number | undefined;
  /** Sends the one answer. The decision counts as delivered only if the worker then closes cleanly. */
  answer(
    verdict: Omit<Verdict, 'decidedBy'> & Partial<Verdict>,
    settled: (delivery: 'delivered' | 'unknown') => void,
  ): void;
  /** Closes without an answer. */
  abandon(code: number, reason: string): void;
  /** Called if the socket ends, or misbehaves, before either of those. */
  onLost(listener: () => void): void;
};

/** Reads a confirmation socket's single request, and closes the socket on anything else. */
export function serveConfirmation(sessionId: string, socket: WebSocket, ask: (request: Confirmation) => void): void {
  let state: 'waiting' | 'open' | 'finished' = 'waiting';
  let lost: (() => void) | undefined;
  const finish = (): void => {
    const wasOpen = state === 'open';
    state = 'finished';
    clearTimeout(idle);
    if (wasOpen) lost?.();
  };
  const refuse = (reason: string): void => {
    finish();
    closeSocket(socket, 1008, reason);
  };
  const idle = setTimeout(() => refuse('no request'), REQUEST_WAIT_MS).unref();

  socket.on('close', finish);
  socket.on('message', (message, isBinary) => {
    if (state !== 'waiting') return refuse('one request per socket');
    const frame = parseJson(textOf(message, isBinary) ?? '');
    const request = requestSchema.safeParse(isTooDeep(frame) ? null : frame);
    if (!request.success) return refuse('malformed confirmation request');
    const { call, facts = null, questions, remaining_ms: remainingMs, ...ids } = request.data.data;
    if (ids.session_id !== sessionId) return refuse('session_id is not this session');
    state = 'open';
    clearTimeout(idle);
    ask({
      workerId: ids.worker_id,
      runId: ids.run_id,
      confirmationId: ids.confirmation_id,
      call: readCall(call),
      facts,
      questions,
      remainingMs,
      answer({ decision, reason, access, answers, decidedBy }, settled) {
        state = 'finished';
        const timer = setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref();
        socket.once('close', (code) => {
          clearTimeout(timer);
          settled(code === 1000 || code === 1005 ? 'delivered' : 'unknown');
        });
        // A worker that sends no facts knows nothing of access.
        const data = {
          ...ids,
          decision,
          reason: clipBytes(reason, MAX_REASON_BYTES),
          answers,
          ...(facts && { access }),
          ...(facts?.agent && { by_person: decidedBy?.by === 'operator' }),
        };
        socket.send(frameText({ type: 'confirmation_response', data }));
      },
      abandon(code, reason) {
        state = 'finished';
        closeSocket(socket, code, reason);
      },
      onLost(listener) {
        lost = listener;
      },
    });
  });
}
