import { randomUUID } from 'node:crypto';
import { dial } from './scripted-worker.ts';

export const toolUrl = (worker, route) => worker.endpoints.tools.replace('?', `/${route}?`);

export function toolRequest(worker, args, fields = {}) {
  const ids = { worker_id: worker.workerId, session_id: worker.sessionId, run_id: worker.runId || 'run-0' };
  return { type: 'tool_request', data: { ...ids, request_id: randomUUID(), arguments: args, ...fields } };
}

/** Sends a scripted worker's remote tool request. `reply` resolves with the response's `data` once the hub closes. */
export async function openTool(worker, route, args, fields = {}) {
  const link = await dial(toolUrl(worker, route));
  const request = toolRequest(worker, args, fields);
  link.socket.send(JSON.stringify(request));
  return { ...link, request, reply: link.closed.then(() => link.received[0]?.data) };
}

/** The result of a remote tool request, or the code that it was rejected with. */
export async function callTool(worker, route, args, fields = {}) {
  const reply = await (await openTool(worker, route, args, fields)).reply;
  return reply.result ?? reply.error.code;
}
