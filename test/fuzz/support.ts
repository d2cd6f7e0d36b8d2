/**
 * FUZZ_SEED picks the inputs, and FUZZ_SCALE multiplies their number. A failure prints its smallest input.
 *   FUZZ_SEED=7 FUZZ_SCALE=50 scripts/test test/fuzz
 */
import * as fc from 'fast-check';
import { test } from 'vitest';

export const SEED = Number(process.env.FUZZ_SEED ?? 1);
export const SCALE = Number(process.env.FUZZ_SCALE ?? 1);
export const TIMEOUT_MS = 120_000 * SCALE;

export function holds(arbitraries, predicate, { runs = 200, examples = [] } = {}) {
  const property = fc.asyncProperty(...arbitraries, async (...values) => void (await predicate(...values)));
  const numRuns = examples.length + Math.ceil(runs * SCALE);
  return fc.assert(property, { seed: SEED, numRuns, examples, includeErrorInReport: true });
}

/** A test that `predicate` never throws. `examples` are inputs that once made it, and are always tried first. */
export function fuzz(name, arbitraries, predicate, options = {}) {
  test(name, () => holds(arbitraries, predicate, options), TIMEOUT_MS);
}

export const pick = (...values) => fc.constantFrom(...values);
export const listOf = (item, maxLength, minLength = 0) => fc.array(item, { minLength, maxLength, size: 'max' });

/** Characters that one program takes for a space, a line's end or a letter, and another does not. */
export const ODD = [...'\t\r\n \u0085\u00a0\u2028\u2029\ufeff\u200b\u202e\u0301é中😀\x1b\x7f\\"\'`$%#*?[]{}=:;,.-'];

/** Text made of a format's own pieces, with odd characters among them. */
export function textOf(pieces = [], maxLength = 12, odd = ODD) {
  const own = { arbitrary: pick(...pieces, 'a', 'B', '1'), weight: 3 };
  return listOf(fc.oneof(own, { arbitrary: pick(...odd), weight: 1 }), maxLength).map((each) => each.join(''));
}

export const noise = fc.oneof(textOf(['\0', '\ud83d', '\udc00']), fc.string({ unit: 'binary' }));

/** Valid samples with a few stretches cut out, doubled or replaced, or with the end cut off. */
export function mutated(samples, pieces = []) {
  const edit = fc.record({
    kind: pick('replace', 'replace', 'cut', 'double', 'end'),
    at: fc.noBias(fc.nat(9999)),
    length: fc.nat(12),
    text: fc.oneof(textOf(pieces, 3), noise),
  });
  const apply = (sample, { kind, at, length, text }) => {
    const start = at % (sample.length + 1);
    const middle = { replace: text, double: sample.slice(start, start + length).repeat(2) }[kind] ?? '';
    return sample.slice(0, start) + (kind === 'end' ? '' : middle + sample.slice(start + length));
  };
  const sample = Array.isArray(samples) ? pick(...samples) : samples;
  return fc.tuple(sample, listOf(edit, 3)).map(([text, edits]) => edits.reduce(apply, text));
}

/** JSON as it is after a trip through text, with values that trip careless readers. */
export const json = fc
  .oneof(
    pick(null, '', -1, 0.5, 2 ** 53, 1e308, [], [null], [[]], {}, true, 'constructor', '__proto__'),
    pick({ toString: 1, valueOf: 1 }, [{ toString: 1, valueOf: 1 }], { length: 1e9 }),
    noise,
    fc.jsonValue({ maxDepth: 2 }),
  )
  .map((value) => JSON.parse(JSON.stringify(value)));

function* slotsIn(value) {
  if (typeof value !== 'object' || value === null) return;
  for (const key of Object.keys(value)) {
    yield [value, key];
    yield* slotsIn(value[key]);
  }
}

/** Valid objects with a few members removed, or given other values. */
export function mutatedJson(samples) {
  const edits = listOf(fc.tuple(fc.noBias(fc.nat(9999)), fc.option(json, { nil: undefined })), 3);
  return fc.tuple(Array.isArray(samples) ? pick(...samples) : samples, edits).map(([sample, changes]) => {
    const copy = JSON.parse(JSON.stringify(sample));
    for (const [at, value] of changes) {
      const slots = [...slotsIn(copy)];
      const [holder, key] = slots[at % slots.length] ?? [{}, ''];
      holder[key] = structuredClone(value);
    }
    return JSON.parse(JSON.stringify(copy));
  });
}

/** Where to divide something, for `divide`. */
export const cuts = listOf(fc.noBias(fc.nat(999_999)), 8);

/** Text, bytes or a list in pieces, none of them empty. */
export function divide(whole, places) {
  const inner = places.map((place) => place % (whole.length + 1)).sort((a, b) => a - b);
  const ends = [...inner, whole.length];
  return ends.map((end, at) => whole.slice(ends[at - 1] ?? 0, end)).filter((piece) => piece.length > 0);
}

/** As a decoder gives it: no character is divided. */
export const divideText = (text, places) => divide([...text], places).map((piece) => piece.join(''));

/** What `read` gives; `undefined` if it throws the refusal that `isExpected` knows. */
export function unlessRefused(read, isExpected) {
  try {
    return read();
  } catch (error) {
    if (isExpected instanceof RegExp ? isExpected.test(error.message) : isExpected(error)) return undefined;
    throw error;
  }
}
