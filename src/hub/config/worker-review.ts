/** A worker file's values, judged by the schemas with which the built-in worker reads them. */
import { asObject } from '../../../protocol/json.ts';
import { PLUGINS } from '../../model-api/core/plugins.ts';
import { agentSchema, modelsSchema, settingsSchema } from '../../worker/settings/schema.ts';
import { didYouMean, explain, nearestName } from './problems.ts';
import { type Finding, keysIgnoredBy } from './unknown-keys.ts';

const MODEL_FILE = settingsSchema.extend(modelsSchema.shape);
const AGENT_FILE = settingsSchema.extend({ ...modelsSchema.partial().shape, ...agentSchema.shape });

/** The hub writes these at each start. */
const MANAGED = ['client.endpoint', 'security.confirmation.endpoint', 'hub_remote_call.endpoint'];
/** Another worker may have more choices here. */
const OWN_CHOICES = ['persistence.format', 'persistence.backend', 'worker.system_prompt'];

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
    warnings: [...refused.filter(isOwnChoice), ...unknownPlugins(file), ...keysIgnoredBy(AGENT_FILE, file)],
  };
}
