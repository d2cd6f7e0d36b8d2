import { createReadStream, readSync } from 'node:fs';
import { parseJson } from '../../../../protocol/json.ts';
import { VERSION } from '../../../../protocol/version.ts';
import { fill, prepareCheck, put } from './change.ts';
import { endOthers } from './end-others.ts';
import { openCheckout, readState } from './layout.ts';
import { look } from './look.ts';
import { type PodRequest, requestSchema, WIRE_VERSION } from './wire.ts';

/** No further than that, since the rest of the input is git's. */
function readRequest(length: number): PodRequest {
  const bytes = Buffer.alloc(length);
  for (let at = 0, read = 0; at < length; at += read) {
    read = readSync(0, bytes, at, length - at, null);
    if (read === 0) throw new Error('the request was cut short');
  }
  return requestSchema.parse(parseJson(bytes.toString()));
}

async function answerTo(request: PodRequest): Promise<[unknown, Buffer?]> {
  const checkout = await openCheckout();
  if (request.operation === 'look' && request.isLast) await endOthers();
  const last = readState();
  if (request.operation === 'look') return last ? look(checkout, request, last) : [null];
  const pack = createReadStream('', { fd: 0 });
  if (request.operation === 'fill' && !last) return [await fill(checkout, request, pack)];
  if (request.operation === 'fill' || !last) throw new Error('the checkout on the claim has changed meanwhile');
  return [
    await (request.operation === 'put' ? put(checkout, request, pack, last) : prepareCheck(checkout, request, pack)),
  ];
}

/** Answers one request of the hub. `args` are the wire's version and the request's length. */
export async function serveHub([version, length]: string[]): Promise<void> {
  if (Number(version) !== WIRE_VERSION) {
    throw new Error(
      `simplex-hub ${VERSION} in the image does not fit this hub; build the image from the hub's version`,
    );
  }
  const [answer, pack] = await answerTo(readRequest(Number(length)));
  process.stdout.write(`${JSON.stringify({ answer, packBytes: pack?.length ?? 0 })}\n`);
  if (!pack?.length) return;
  process.stdout.write(pack);
  // An exec may lose the output that is on its way when its process ends. The hub closes the input once it has all.
  await Bun.stdin.text();
}
