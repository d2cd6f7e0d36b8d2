import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { inputPartSchema, runOptionsSchema } from '../../../protocol/content.ts';
import { asObject, type JsonObject } from '../../../protocol/json.ts';
import { readText } from '../../../protocol/read-events.ts';
import { clipBytes } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { type RemoteCall, RemoteError, readArguments } from '../link/remote-call.ts';
import type { Queue } from '../runs/queue.ts';
import type { RunInput } from '../runs/requests.ts';
import type { Writer } from '../store/writer.ts';
import type { Cascade } from './cascade.ts';
import { type Child, type Children, isEnding } from './children.ts';
import type { Receipts } from './receipts.ts';
import type { Roster } from './roster.ts';

const MAX_TASK_BYTES = 200;

const target = z.strictObject({ subagent_id: z.string().min(1) });
const withOptions = target.extend({ options: runOptionsSchema.omit({ confirmation: true }).optional() });
const sendSchema = z.discriminatedUnion('operation', [
  withOptions.extend({ operation: z.literal('message'), content: z.array(inputPartSchema.strict()).min(1) }),
  withOptions.extend({ operation: z.enum(['continue', 'compact']) }),
  target.extend({ operation: z.literal('stop') }),
]);

export type SendOptions = {
  children: Children;
  roster: Roster;
  receipts: Receipts;
  cascade: Cascade;
  queue: Queue;
  writer: Writer;
};

function stop({ children, receipts, cascade, writer }: SendOptions, call: RemoteCall, child: Child): JsonObject {
  const result = { subagent_id: child.id, operation_id: randomUUID(), operation: 'stop', state: 'stopping' };
  const receipt = receipts.issue(call, result);
  if (isEnding(child)) writer.commit(receipt);
  else {
    children.commit(child, { lifecycle: 'stopping' }, receipt);
    void cascade.end(child);
  }
  return result;
}

function checkReachable(child: Child, { operation }: RunInput): void {
  const { lifecycle } = child.record.parent;
  if (isEnding(child)) throw new RemoteError('lifecycle_closed', `the subagent is ${lifecycle}`);
  if (child.live.identity.state !== 'live') {
    throw new RemoteError('disconnected', 'the subagent is not connected; send again once it shows as connected');
  }
  if (operation === 'compact' && !child.live.worker?.capabilities.includes('context-compact')) {
    throw new RemoteError('unsupported_operation', 'the subagent does not offer context-compact');
  }
}

function deliver({ receipts, queue }: SendOptions, call: RemoteCall, child: Child, input: RunInput): JsonObject {
  checkReachable(child, input);
  const requestId = randomUUID();
  const result = { subagent_id: child.id, request_id: requestId, operation: input.operation };
  const { parent } = child.record;
  const words = clipBytes(readText(input.content).replace(/\s+/g, ' ').trim(), MAX_TASK_BYTES);
  const record = { parent: { ...parent, task: parent.task ?? (words || null) } };
  // The wire has a repeat say "unknown", and the parent then reads the request's state.
  const receipt = receipts.issue(call, { ...result, state: 'unknown' });
  try {
    queue.submit(child, { ...input, requestId }, { record, writes: [receipt] });
  } catch (error) {
    if (error instanceof HubError && error.code === 'limit_exceeded') throw new RemoteError(error.code, error.message);
    throw error;
  }
  if (child.requests.at(-1)?.state !== 'unknown') return { ...result, state: 'sent' };
  throw new RemoteError('delivery_unknown', `request ${requestId} may or may not have been sent`);
}

export function send(options: SendOptions, call: RemoteCall): JsonObject {
  if (Object.hasOwn(asObject(call.arguments.options), 'confirmation')) {
    throw new RemoteError('policy_forbidden', "only the operator sets a subagent's confirmation policy");
  }
  const { subagent_id: id, ...input } = readArguments(sendSchema, call);
  const replayed = options.receipts.replay(call);
  if (replayed) return replayed;
  const child = options.roster.get(call, id);
  return input.operation === 'stop' ? stop(options, call, child) : deliver(options, call, child, input);
}
