/** A worker file's values, judged by the schemas with which the built-in worker reads them. */
import { z } from 'zod';
import { asObject, isObject } from '../../../protocol/json.ts';
import { PLUGINS } from '../../model-api/core/plugins.ts';
import { agentSchema, modelsSchema, settingsSchema } from '../../worker/settings/schema.ts';
import { didYouMean, explain, MAX_PROBLEMS, nearestName, type Path } from './problems.ts';

/** `isKey` marks the key at `path`, and not its value. */
export type Finding = { path: Path; message: string; isKey?: boolean };

type Shape = z.core.JSONSchema._JSONSchema | undefined;

const MODEL_FILE = settingsSchema.extend(modelsSchema.shape);
const AGENT_FILE = settingsSchema.extend({ ...modelsSchema.partial().shape, ...agentSchema.shape });

/** The hub writes these at each start. */
const MANAGED = ['client.endpoint', 'security.confirmation.endpoint', 'hub_remote_call.endpoint'];
/** Another worker may have more choices here. */
const OWN_CHOICES = ['persistence.format', 'persistence.backend', 'worker.system_prompt'];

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

/** A provider that names no plugin has the one of its own name. Only those that a role selects are loaded. */
function unknownPlugins(file: Record<string, unknown>): Finding[] {
  const names = [...PLUGINS.keys()];
  return Object.entries(asObject(file.providers)).flatMap(([name, provider]): Finding | [] => {
    const given = asObject(provider).plugin;
    const isUsed = !file.acp && [file.driver_model, file.modality_assist_model].includes(name);
    const plugin = given ?? (isUsed ? name : undefined);
    if (typeof plugin !== 'string' || PLUGINS.has(plugin)) return [];
    const advice = didYouMean(nearestName(plugin, names)) || `; it has ${names.join(', ')}`;
    const message = `the built-in worker has no plugin "${plugin}"${advice}`;
    return given
      ? { path: ['providers', name, 'plugin'], message }
      : { path: ['providers', name], message, isKey: true };
  });
}

export function reviewWorkerSettings(value: unknown): { errors: Finding[]; warnings: Finding[] } {
  const file = asObject(value);
  const schema = file.acp === undefined ? MODEL_FILE : AGENT_FILE;
  const issues = schema.safeParse(file, { reportInput: true }).error?.issues ?? [];
  const refused = explain(schema, issues).filter(({ path }) => !MANAGED.includes(path.join('.')));
  const isOwnChoice = ({ path }: Finding): boolean => OWN_CHOICES.includes(path.join('.'));
  return {
    errors: refused.filter((each) => !isOwnChoice(each)),
    warnings: [
      ...refused.filter(isOwnChoice),
      ...unknownPlugins(file),
      ...unknownKeys(file, z.toJSONSchema(AGENT_FILE, { io: 'input', unrepresentable: 'any' }), []).take(MAX_PROBLEMS),
    ],
  };
}
