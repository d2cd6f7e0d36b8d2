/** The hub asks a provider what a worker would, under the entry that a session with this choice would get. */
import { asString } from '../../../protocol/json.ts';
import { MOCK_MODELS } from '../../../protocol/mock-models.ts';
import type { ModelProblem } from '../../../protocol/model-use.ts';
import { secretsInAddress } from '../../../protocol/secret-text.ts';
import type { Settings } from '../../../protocol/settings.ts';
import type { Inquiry } from '../../model-api/catalogue.ts';
import { resolveEndpoint } from '../../model-api/core/endpoint.ts';
import { providerSchema } from '../../model-api/core/provider-settings.ts';
import { type ModelList, tryListing, tryModel } from '../../model-api/trial.ts';
import { HubError } from '../../system/errors.ts';
import type { Keys } from './keys.ts';
import { variablesOf } from './providers.ts';
import { addressOfProvider } from './spec.ts';
import { entryToTry, type ModelChoice, type TrialSession } from './trial-entry.ts';

const TRIAL_MS = 20_000;
const MIN_SECRET_LENGTH = 4;

export type TrialSources = { settings: Settings; keys: Keys; environment: NodeJS.ProcessEnv; session?: TrialSession };

function redactor(secrets: string[]): Inquiry['redact'] {
  const longestFirst = secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH).sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

/** A problem, if there is no key to try with. */
function inquiryFor(sources: TrialSources, choice: ModelChoice, signal?: AbortSignal): Inquiry | ModelProblem | 'mock' {
  const { settings, keys, environment, session } = sources;
  const { key } = choice;
  const [name, entry] = entryToTry(settings, (each) => keys.has(each), choice, session);
  if (name === settings.mock.profile) return 'mock';

  const names = variablesOf(entry);
  const typed = key && names[0] ? { [names[0]]: key } : {};
  const values: Record<string, string | undefined> = { ...environment, ...keys.pick(names), ...session?.env, ...typed };
  const missing = names.find((each) => !values[each]);
  if (missing) return { cause: 'key', keyName: missing, message: `There is no API key in ${missing}.` };

  const fault = (path: PropertyKey[], message: string): Error =>
    new HubError('invalid_configuration', `provider "${name}": ${path.join('.')} ${message}`);
  const parsed = providerSchema.safeParse(entry);
  if (!parsed.success) throw fault(parsed.error.issues[0]?.path ?? [], parsed.error.issues[0]?.message ?? '');
  const { auth, extra_headers } = parsed.data.endpoint;
  const headers = Object.values(extra_headers).flatMap((value) => [value, value.replace(/^\w+ /, '')]);
  const inAddress = secretsInAddress(addressOfProvider(entry));
  return {
    endpoint: { ...resolveEndpoint(name, parsed.data, values, fault), isKeyTyped: Boolean(key) },
    redact: redactor([...names.map((each) => asString(values[each]).trim()), auth.api_key, ...headers, ...inAddress]),
    signal: AbortSignal.any([AbortSignal.timeout(TRIAL_MS), ...(signal ? [signal] : [])]),
  };
}

export async function listModelsOf(
  sources: TrialSources,
  choice: ModelChoice,
  signal?: AbortSignal,
): Promise<ModelList> {
  const inquiry = inquiryFor(sources, { ...choice, model: 'any' }, signal);
  if (inquiry === 'mock') return { models: [...MOCK_MODELS], problem: null };
  return 'endpoint' in inquiry ? tryListing(inquiry) : { models: [], problem: inquiry };
}

export async function tryModelOf(
  sources: TrialSources,
  choice: ModelChoice,
  signal?: AbortSignal,
): Promise<ModelProblem | null> {
  const inquiry = inquiryFor(sources, choice, signal);
  if (inquiry === 'mock') return null;
  return 'endpoint' in inquiry ? tryModel(inquiry) : inquiry;
}
