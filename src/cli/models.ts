import type { ModelProblem } from '../../protocol/model-use.ts';
import type { ModelChoice } from '../hub/config/trial-entry.ts';
import { parseArguments } from './common/arguments.ts';
import { inert } from './common/entry-text.ts';
import { printJson, printLines, printNote } from './common/output.ts';
import { connectTo, hubCommand, type Where } from './operate/command.ts';
import { EXIT } from './request/ending.ts';
import { withServerFlags } from './request/spec-flags.ts';

type Found = { models?: string[]; problem: ModelProblem | null };

async function askHere({ config, dataDir }: Where, choice: ModelChoice): Promise<Found> {
  const [{ loadSettings }, { Keys }, { listModelsOf, tryModelOf }] = await Promise.all([
    import('../hub/config/settings.ts'),
    import('../hub/config/keys.ts'),
    import('../hub/config/model-trial.ts'),
  ]);
  const settings = loadSettings({ config, dataDir }, process.cwd());
  const sources = { settings, keys: new Keys(settings.dataDir, process.env), environment: process.env };
  return choice.model ? { problem: await tryModelOf(sources, choice) } : listModelsOf(sources, choice);
}

/** A running hub is asked, since its environment may have keys that this one lacks. But none is needed. */
async function ask(where: Where, choice: ModelChoice): Promise<Found> {
  const isElsewhere = Boolean(where.url ?? process.env.SIMPLEX_HUB_URL);
  const hub = await connectTo(where).catch((error: unknown) => (isElsewhere ? Promise.reject(error) : null));
  if (!hub) return askHere(where, choice);
  const { listModels, tryModel } = hub.client.config;
  return choice.model ? tryModel.mutate(choice) : listModels.mutate(choice);
}

export async function main(args: string[]): Promise<number> {
  const command = hubCommand('models', "Lists a provider's models, or tries one. It needs no running hub.", [
    'ANTHROPIC_API_KEY=... simplex-hub models --provider anthropic',
    'simplex-hub models --base-url http://127.0.0.1:8000/v1',
    'simplex-hub models --provider openai --model NAME',
  ]);
  withServerFlags(command)
    .option('--model <name>', 'try this model, and say whether the key, the address or the name is wrong')
    .option('--json', 'print {models, problem}, or with --model {problem}');
  const early = parseArguments(command, args, EXIT.usage);
  if (early !== undefined) return early;

  const { provider, baseUrl, api, model, json, ...where } = command.opts<Where & ModelChoice & { json?: boolean }>();
  const found = await ask(where, { provider, baseUrl, api, model });
  const { models, problem } = found;
  if (json) await printJson(found);
  else if (!problem) await printLines((models ?? [`${model} answers`]).map(inert));
  if (problem) printNote(inert(`simplex-hub: ${problem.message}`));
  else if (models?.length === 0) printNote('simplex-hub: the server lists no model');
  return problem ? EXIT.failed : EXIT.completed;
}
