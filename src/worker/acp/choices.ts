/** The settings of an agent's session that an operator may choose. */
import type { SessionConfigOption } from '@agentclientprotocol/sdk';
import { asArray, asObject, asString } from '../../../protocol/json.ts';

/** `configId` is absent for an agent that still takes `session/set_model`. */
export type Choice = { name: string; options: string[]; current: string; configId?: string };

/** Modes are left out: some of them stop the agent from asking, which is not for a run's options to decide. */
const NAMES = new Map([
  ['model', 'model'],
  ['thought_level', 'reasoning_effort'],
]);

export function readChoices(session: { configOptions?: SessionConfigOption[] | null; models?: unknown }): Choice[] {
  const choices = [...NAMES].flatMap(([category, name]): Choice[] => {
    const option = session.configOptions?.find((each) => (each.category ?? each.id) === category);
    if (option?.type !== 'select') return [];
    const values = option.options.flatMap((each) => ('group' in each ? each.options : [each]));
    return [{ name, options: values.map(({ value }) => value), current: option.currentValue, configId: option.id }];
  });
  const { availableModels, currentModelId } = asObject(session.models);
  const options = asArray(availableModels).flatMap((model) => asString(asObject(model).modelId) || []);
  if (options.length === 0 || choices.some(({ name }) => name === 'model')) return choices;
  return [{ name: 'model', options, current: asString(currentModelId) }, ...choices];
}
