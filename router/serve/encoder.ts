import { type Encoder, jsonEncoder } from '@trpc/server/adapters/ws';
import { asObject } from '../../protocol/json.ts';
import { EntryBatch } from '../../src/hub/sessions/entry-batch.ts';

export type Outlet = { hasRoom(): boolean; send(frame: string): void };

/**
 * tRPC's plain JSON for one socket, with the same frames made faster for batches of entries. They are spliced in as
 * stored, and once a subscription has sent one, its later ones go straight to the socket while that has room: the
 * promises that tRPC makes per value are most of the garbage, and so of the pauses, in a hub with many subscriptions.
 */
export function encoderFor(outlet: Outlet): Encoder {
  return {
    decode: jsonEncoder.decode,
    encode(message) {
      const { id, jsonrpc, result } = asObject(message);
      const { data: first } = asObject(asObject(result).data);
      if (!(first instanceof EntryBatch)) return jsonEncoder.encode(message);
      const head = JSON.stringify({ id, jsonrpc }).slice(0, -1);
      const frameOf = (batch: EntryBatch): string => {
        const tracked = `"id":"${batch.lastCursor}"`;
        return batch.toText(`${head},"result":{"type":"data",${tracked},"data":{${tracked},"data":`, '}}}');
      };
      first.offerShortcut?.((batch) => {
        if (!outlet.hasRoom()) return false;
        outlet.send(frameOf(batch));
        return true;
      });
      return frameOf(first);
    },
  };
}
