import { parseJson } from '../../../protocol/json.ts';
import { MODELS_VARIABLE, modelSettingsSchema } from '../../../protocol/model-settings.ts';
import { resolveEndpoint } from '../../model-api/core/endpoint.ts';
import type { EngineHost } from '../engine/engine.ts';
import { modelsSchema } from '../settings/schema.ts';
import { collectSecrets, type Secrets } from '../settings/secrets.ts';
import { Provider } from './provider.ts';
import { Spending } from './spending.ts';

export type Models = { driver: Provider; assistant: Provider | undefined; secrets: Secrets; spending: Spending };

/** The models that the worker's file gives a role. Throws for a file from which they cannot be reached. */
export function loadModels({ settings: { file, paths }, emit }: EngineHost): Models {
  const { providers, driver_model, modality_assist_model: assist } = file.read(modelsSchema);
  const secrets = collectSecrets(Object.values(providers), process.env);
  const models = modelSettingsSchema.safeParse(parseJson(process.env[MODELS_VARIABLE] || '{}')).data;
  if (!models) throw new Error(`${MODELS_VARIABLE} must be JSON in the form of the hub's setting "models"`);
  const around = {
    emit,
    models,
    spending: new Spending(),
    cacheKey: Bun.hash(paths.session).toString(36),
    // Providers quote a key that they refuse, so even a short one is removed from what they say.
    redact: (text: string) => secrets.redact(text, 4),
  };
  const providerFor = (role: string, name: string): Provider => {
    const entry = Object.hasOwn(providers, name) ? providers[name] : undefined;
    if (!entry) throw file.problem([role], `"${name}" is not one of: ${Object.keys(providers).join(', ')}`);
    const problem = (path: string[], message: string): Error => file.problem(['providers', name, ...path], message);
    return new Provider(resolveEndpoint(name, entry, process.env, problem), around);
  };
  const driver = providerFor('driver_model', driver_model);
  const assistant = assist ? providerFor('modality_assist_model', assist) : undefined;
  return { driver, assistant, secrets, spending: around.spending };
}
