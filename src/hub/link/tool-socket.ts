import type { WebSocket } from 'ws';
import { z } from 'zod';
import { isObject, isTooDeep, type JsonObject, parseJsonExactly } from '../../../protocol/json.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { closeSocket, frameText, textOf } from '../http/sockets.ts';
import { MAX_RESPONSE_BYTES, type RemoteErrorCode } from './remote-call.ts';

const MAX_MESSAGE_BYTES = 1024;

const id = z.string().max(256).regex(/\S/);
const requestSchema = z.object({
  type: z.literal('tool_request'),
  data: z.object({
    worker_id: id,
    session_id: id,
    run_id: id,
    request_id: id,
    arguments: z.custom<JsonObject>(isObject),
  }),
});

export type ToolRequest = z.infer<typeof requestSchema>['data'];
export type ToolReply = { result: JsonObject } | { error: { code: RemoteErrorCode; message: string } };

export type ToolSocketOptions = {
  sessionId: string;
  route: string;
  timeoutMs: number;
  maxFrameBytes: number;
  /** Never rejects. The signal is aborted once no reply can be sent. */
  answer(request: ToolRequest, signal: AbortSignal): Promise<ToolReply>;
};

function responseFrame(request: ToolRequest, route: string, reply: ToolReply): string {
  const { arguments: _, ...ids } = request;
  const outcome =
    'result' in reply
      ? { status: 'succeeded', result: reply.result }
      : { status: 'rejected', error: { ...reply.error, message: clipBytes(reply.error.message, MAX_MESSAGE_BYTES) } };
  const frame = frameText({ type: 'tool_response', data: { ...ids, route, ...outcome } });
  if (!('result' in reply) || Buffer.byteLength(frame) <= MAX_RESPONSE_BYTES) return frame;
  const message = `the result is larger than ${MAX_RESPONSE_BYTES} bytes`;
  return responseFrame(request, route, { error: { code: 'result_too_large', message } });
}

/** One request, one response, then the hub closes. */
export function serveToolSocket(socket: WebSocket, options: ToolSocketOptions): void {
  const ended = new AbortController();
  let asked = false;
  const close = (code: number, reason: string): void => {
    ended.abort();
    closeSocket(socket, code, reason);
  };
  const deadline = setTimeout(() => {
    ended.abort();
    socket.terminate();
  }, options.timeoutMs).unref();

  socket.on('close', () => {
    clearTimeout(deadline);
    ended.abort();
  });
  socket.on('message', async (message, isBinary) => {
    if (ended.signal.aborted) return;
    if (asked) return close(1008, 'one request per socket');
    asked = true;
    const text = textOf(message, isBinary);
    if (text === null) return close(1003, 'requests are text');
    if (Buffer.byteLength(text) > options.maxFrameBytes) return close(1009, 'the request is too large');
    const frame = parseJsonExactly(text);
    const request = requestSchema.safeParse(isTooDeep(frame) ? null : frame).data?.data;
    if (!request) return close(1008, 'malformed tool request');
    if (request.session_id !== options.sessionId) return close(1008, 'session_id is not this session');
    const reply = await options.answer(request, ended.signal);
    if (ended.signal.aborted) return;
    socket.send(responseFrame(request, options.route, reply));
    close(1000, '');
  });
}
