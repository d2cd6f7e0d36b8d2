/** Keys that a lenient schema of the built-in worker would pass over. */
import { z } from 'zod';
import { isObject } from '../../../protocol/json.ts';
import { didYouMean, MAX_PROBLEMS, nearestName, type Path } from './problems.ts';

/** `isKey` marks the key at `path`, and not its value. */
export type Finding = { path: Path; message: string; isKey?: boolean };

type Shape = z.core.JSONSchema._JSONSchema | undefined;

function keysOf(shape: Shape): Record<string, Shape> | undefined {
  return typeof shape === 'object' ? shape.properties : undefined;
}

/** A key that stands one level too high is as likely as a misspelt one. */
function meantKey(key: string, known: Record<string, Shape>): string | undefined {
  const inner = Object.entries(known).flatMap(([name, shape]) => {
    const found = nearestName(key, Object.keys(keysOf(shape) ?? {}));
    return found ? `${name}.${found}` : [];
  });
  return nearestName(key, Object.keys(known)) ?? inner[0];
}

function* unknownKeys(value: unknown, shape: Shape, path: Path): Generator<Finding> {
  if (typeof shape !== 'object') return;
  if (Array.isArray(value) && !Array.isArray(shape.items)) {
    for (const [index, item] of value.entries()) yield* unknownKeys(item, shape.items, [...path, index]);
  }
  if (!isObject(value)) return;
  const known = keysOf(shape);
  for (const [key, member] of Object.entries(value)) {
    const own = known && Object.hasOwn(known, key) ? known[key] : shape.additionalProperties;
    if (own || !known) yield* unknownKeys(member, own, [...path, key]);
    else {
      const message = `the built-in worker ignores the key "${[...path, key].join('.')}"${didYouMean(meantKey(key, known))}`;
      yield { path: [...path, key], message, isKey: true };
    }
  }
}

/** `path` is where `value` stands in its file. */
export function keysIgnoredBy(schema: z.ZodType, value: unknown, path: Path = []): Finding[] {
  const shape = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return [...unknownKeys(value, shape, path).take(MAX_PROBLEMS)];
}
