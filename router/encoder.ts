import { type Encoder, jsonEncoder } from '@trpc/server/adapters/ws';
import { asObject } from '../protocol/json.ts';
import { EntryBatch } from '../src/sessions/entry-batch.ts';

/** tRPC's plain JSON, except that a tracked batch of entries is spliced in as stored instead of serialised again. */
export const encoder: Encoder = {
  decode: jsonEncoder.decode,
  encode(message) {
    const { id, jsonrpc, result } = asObject(message);
    const { id: eventId, data: batch } = asObject(asObject(result).data);
    if (!(batch instanceof EntryBatch)) return jsonEncoder.encode(message);
    const frame = JSON.stringify({
      id,
      jsonrpc,
      result: { type: 'data', id: eventId, data: { id: eventId, data: 0 } },
    });
    return `${frame.slice(0, -'0}}}'.length)}${batch.toText()}}}}`;
  },
};
