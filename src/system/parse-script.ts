import { parse } from 'unbash';

/** The parser's time grows with the square of the nesting, and it runs on the event loop. */
const MAX_NESTING = 200;
/** It does with the square of the here-documents that one line opens too. */
const MAX_HERE_DOCUMENTS = 2500;

/** Throws on text that would take too long to read. What is quoted counts too, which errs on that side. */
export function parseScript(source: string): ReturnType<typeof parse> {
  if (source.split('<<', MAX_HERE_DOCUMENTS + 2).length > MAX_HERE_DOCUMENTS + 1) {
    throw new RangeError(`it has more than ${MAX_HERE_DOCUMENTS} here-documents`);
  }
  let depth = 0;
  for (const [bracket] of source.matchAll(/[(){}]/g)) {
    depth = '({'.includes(bracket) ? depth + 1 : Math.max(0, depth - 1);
    if (depth > MAX_NESTING) throw new RangeError(`brackets are nested deeper than ${MAX_NESTING}`);
  }
  return parse(source);
}
