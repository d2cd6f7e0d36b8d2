import type { Readable } from 'node:stream';

/**
 * The lines of a stream of UTF-8, which end at LF alone. `node:readline` also ends one at U+2028 and U+2029, which
 * JSON leaves as they are.
 */
export async function* linesOf(
  stream: Readable,
  limit?: { length: number; complaint: string },
): AsyncGenerator<string> {
  let partial = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const lines = String(chunk).split('\n');
    lines[0] = partial + lines[0];
    if (limit && lines[0].length > limit.length) throw new Error(limit.complaint);
    partial = lines.pop() ?? '';
    yield* lines;
  }
  if (partial !== '') yield partial;
}
