import type { WebSocket } from 'ws';
import { z } from 'zod';
import type { Verdict } from '../../../protocol/approvals.ts';
import { type CallFacts, callFactsSchema } from '../../../protocol/confinement.ts';
import { CONFIRMATION_RECEIPT } from '../../../protocol/extensions.ts';
import { isTooDeep, parseJsonExactly } from '../../../protocol/json.ts';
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
    keep_open: z.boolean().optional().catch(undefined),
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
  /** Sends the one answer. The decision counts as delivered only if the worker then closes cleanly, or sends its receipt. */
  answer(
    verdict: Omit<Verdict, 'decidedBy'> & Partial<Verdict>,
    settled: (delivery: 'delivered' | 'unknown') => void,
  ): void;
  /** Closes without an answer. */
  abandon(code: number, reason: string): void;
  /** Called if the socket ends, or misbehaves, before either of those. */
  onLost(listener: () => void): void;
};

type Settled = (delivery: 'delivered' | 'unknown') => void;

type SocketState =
  | { is: 'waiting' | 'finished' }
  | { is: 'open'; lost?: () => void }
  | { is: 'answered'; settled: Settled; takesReceipt: boolean };

/** Reads a confirmation socket's requests, one at a time, and closes the socket on anything else. */
export function serveConfirmation(sessionId: string, socket: WebSocket, ask: (request: Confirmation) => void): void {
  let state: SocketState = { is: 'finished' };
  let timer: Timer | undefined;
  const enter = (next: SocketState): void => {
    state = next;
    clearTimeout(timer);
    if (next.is === 'waiting') timer = setTimeout(() => refuse('no request'), REQUEST_WAIT_MS).unref();
    if (next.is === 'answered') timer = setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref();
  };
  const finish = (closeCode?: number): void => {
    const last = state;
    enter({ is: 'finished' });
    if (last.is === 'open') last.lost?.();
    if (last.is === 'answered') last.settled(closeCode === 1000 || closeCode === 1005 ? 'delivered' : 'unknown');
  };
  const refuse = (reason: string): void => {
    finish();
    closeSocket(socket, 1008, reason);
  };

  const take = (request: z.infer<typeof requestSchema>['data']): void => {
    const { call, facts = null, questions, remaining_ms: remainingMs, keep_open, ...ids } = request;
    const open: SocketState = { is: 'open' };
    let isAtOnce = true;
    enter(open);
    ask({
      workerId: ids.worker_id,
      runId: ids.run_id,
      confirmationId: ids.confirmation_id,
      call: readCall(call),
      facts,
      questions,
      remainingMs,
      answer({ decision, reason, access, answers, decidedBy }, settled) {
        const takesReceipt = keep_open === true && isAtOnce && decision === 'approved';
        enter({ is: 'answered', settled, takesReceipt });
        // A worker that sends no facts knows nothing of access.
        const data = {
          ...ids,
          decision,
          reason: clipBytes(reason, MAX_REASON_BYTES),
          answers,
          ...(facts && { access }),
          ...(facts?.agent && { by_person: decidedBy?.by === 'operator' }),
          ...(takesReceipt && { kept_open: true }),
        };
        socket.send(frameText({ type: 'confirmation_response', data }));
      },
      abandon(code, reason) {
        enter({ is: 'finished' });
        closeSocket(socket, code, reason);
      },
      onLost(listener) {
        open.lost = listener;
      },
    });
    isAtOnce = false;
  };

  enter({ is: 'waiting' });
  socket.on('close', finish);
  socket.on('message', (message, isBinary) => {
    const text = textOf(message, isBinary) ?? '';
    if (state.is === 'answered' && state.takesReceipt && text === CONFIRMATION_RECEIPT) {
      state.settled('delivered');
      return enter({ is: 'waiting' });
    }
    if (state.is !== 'waiting') return refuse('one request per socket');
    const frame = parseJsonExactly(text);
    const request = requestSchema.safeParse(isTooDeep(frame) ? null : frame);
    if (!request.success) return refuse('malformed confirmation request');
    if (request.data.data.session_id !== sessionId) return refuse('session_id is not this session');
    take(request.data.data);
  });
}
