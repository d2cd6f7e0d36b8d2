import { parse } from 'unbash';

/** The parser's time grows with the square of the nesting, and it runs on the event loop. */
const MAX_NESTING = 200;

/** Throws on text that is nested too deeply to be worth reading. Quoted brackets count too, which errs on that side. */
export function parseScript(source: string): ReturnType<typeof parse> {
  let depth = 0;
  for (const [bracket] of source.matchAll(/[(){}]/g)) {
    depth = '({'.includes(bracket) ? depth + 1 : Math.max(0, depth - 1);
    if (depth > MAX_NESTING) throw new RangeError(`brackets are nested deeper than ${MAX_NESTING}`);
  }
  return parse(source);
}
