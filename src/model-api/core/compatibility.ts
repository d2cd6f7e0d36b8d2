/** `config.compatibility`: the rules by which a worker file fits requests and replies to an unusual server. */
import { z } from 'zod';
import { asArray, asObject, isObject, type JsonObject } from '../../../protocol/json.ts';

const pointer = z.string().regex(/^(\/([^~/]|~[01])*)*$/, 'must be a JSON Pointer, such as /thinking/type');
const name = z.string().min(1);

const patchSchema = z
  .array(
    z.discriminatedUnion('op', [
      z.strictObject({ op: z.literal('set'), path: pointer, value: z.json() }),
      z.strictObject({ op: z.literal('remove'), path: pointer.min(1) }),
      z.strictObject({
        op: z.enum(['copy', 'move']),
        from: pointer,
        path: pointer,
        if_missing: z.enum(['error', 'skip']).default('error'),
      }),
    ]),
  )
  .default([]);
export type Patch = z.output<typeof patchSchema>;

export const compatibilitySchema = z.strictObject({
  replay_assistant_reasoning: z.boolean().optional(),
  request: z
    .strictObject({
      message_patches: z.array(z.strictObject({ role: name, patch: patchSchema })).default([]),
      patch: patchSchema,
    })
    .prefault({}),
  response: z.strictObject({ chunk_patch: patchSchema }).prefault({}),
  token_cost: z
    .strictObject({
      prompt: pointer.nullable().default('/prompt_tokens'),
      generated: pointer.nullable().default('/completion_tokens'),
      cache_hit: pointer.nullable().default('/prompt_tokens_details/cached_tokens'),
    })
    .optional(),
  models: z.array(z.looseObject({ id: name })).default([]),
  options: z
    .array(
      z
        .strictObject({
          name,
          default: name.optional(),
          choices: z.array(z.strictObject({ value: name, patch: patchSchema })).min(1),
        })
        .refine((option) => !option.default || option.choices.some(({ value }) => value === option.default), {
          path: ['default'],
          error: 'must be one of the choices',
        }),
    )
    .default([]),
});
export type Compatibility = z.output<typeof compatibilitySchema>;

function keysOf(path: string): string[] {
  return path
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function childOf(value: unknown, key: string): unknown {
  const isThere = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
  return isThere ? Reflect.get(value, key) : undefined;
}

export function valueAt(document: unknown, path: string): unknown {
  return keysOf(path).reduce(childOf, document);
}

/** A copy with `value` at `keys`, or with nothing there for `undefined`. */
function withValue(document: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const child = withValue(childOf(document, key), rest, value);
  if (Array.isArray(document)) {
    if (!/^\d+$/.test(key) || Number(key) >= document.length) throw new Error(`the list has no item ${key}`);
    return child === undefined ? document.toSpliced(Number(key), 1) : document.with(Number(key), child);
  }
  if (document !== undefined && !isObject(document)) throw new Error(`what should hold "${key}" is no object`);
  return { ...document, [key]: child };
}

function applyRule(document: unknown, rule: Patch[number]): unknown {
  if (rule.op === 'set') return withValue(document, keysOf(rule.path), rule.value);
  const source = rule.op === 'remove' ? rule.path : rule.from;
  const value = valueAt(document, source);
  if (value === undefined) {
    if (rule.op === 'remove' || rule.if_missing === 'skip') return document;
    throw new Error(`there is nothing at ${source}`);
  }
  const left = rule.op === 'copy' ? document : withValue(document, keysOf(source), undefined);
  return rule.op === 'remove' ? left : withValue(left, keysOf(rule.path), value);
}

export class PatchError extends Error {}

export function applyPatch(document: JsonObject, patch: Patch): JsonObject {
  return patch.reduce((current, rule) => {
    try {
      return asObject(applyRule(current, rule));
    } catch (error) {
      const why = error instanceof Error ? error.message : '';
      throw new PatchError(`The rule "${rule.op} ${rule.path}" in config.compatibility failed: ${why}.`);
    }
  }, document);
}

/** The messages' patches come first, then the request's, then those of the chosen options in their declared order. */
export function patchRequest(body: JsonObject, rules: Compatibility, chosen: JsonObject): JsonObject {
  const patchMessage = (message: unknown): JsonObject => {
    const own = rules.request.message_patches.filter(({ role }) => role === asObject(message).role);
    return applyPatch(
      asObject(message),
      own.flatMap(({ patch }) => patch),
    );
  };
  const messages = body.messages && asArray(body.messages).map(patchMessage);
  const ofOptions = rules.options.flatMap(
    ({ name, choices }) => choices.find(({ value }) => value === chosen[name])?.patch ?? [],
  );
  return applyPatch({ ...body, messages }, [...rules.request.patch, ...ofOptions]);
}
