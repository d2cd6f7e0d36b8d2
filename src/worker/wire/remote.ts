import { asObject, isObject, type JsonObject } from '../../../protocol/json.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { RunCaller } from './confirm.ts';
import { exchange } from './exchange.ts';

const MAX_REPLY_BYTES = 256 * 1024;

/** Calls one of the hub's tool routes, once. Throws unless the hub says that it succeeded. */
export async function callHub(options: {
  settings: WorkerSettings['hub_remote_call'];
  caller: RunCaller;
  route: string;
  input: JsonObject;
  signal: AbortSignal;
}): Promise<JsonObject> {
  const { settings, caller, route } = options;
  if (!settings) throw new Error('hub_remote_call is not configured');
  const url = new URL(settings.endpoint);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${route}`;
  const reply = await exchange({
    url: url.href,
    kind: 'tool',
    ids: { ...caller, request_id: crypto.randomUUID() },
    body: () => ({ arguments: options.input }),
    maxReplyBytes: MAX_REPLY_BYTES,
    signal: AbortSignal.any([options.signal, AbortSignal.timeout(settings.timeout_ms)]),
  });
  if (reply.outcome === 'unreachable') throw new Error('the hub cannot be reached, so nothing was done');
  if (reply.outcome === 'answered' && reply.data.route === route) {
    const { data } = reply;
    if (data.status === 'succeeded' && isObject(data.result) && !('error' in data)) return data.result;
    const { code, message } = asObject(data.error);
    if (data.status === 'rejected' && typeof code === 'string' && typeof message === 'string' && !('result' in data)) {
      throw new Error(`${code}: ${message}`);
    }
  }
  throw new Error('the hub gave no valid reply, so the outcome is unknown; check before you repeat the call');
}
