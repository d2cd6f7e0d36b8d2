/** The settings of an agent's session that an operator may choose. */
import type { SessionConfigOption, SessionModeState } from '@agentclientprotocol/sdk';
import { asArray, asObject, asString } from '../../../protocol/json.ts';
import type { AgentDialect } from '../../agents/profile.ts';

export const MODE_CHOICE = 'agent_mode';

/** `configId` is absent for an agent that takes `session/set_model` or `session/set_mode`. */
export type Choice = { name: string; options: string[]; current: string; configId?: string };

export type OfferedSettings = {
  configOptions?: SessionConfigOption[] | null;
  modes?: SessionModeState | null;
  models?: unknown;
};

/** Of an agent that we do not know, only modes whose names promise that it does less. */
const RESTRAINING_MODE = /^(plan|ask|architect|read-?only)$/i;

function selectOf(name: string, option: SessionConfigOption | undefined): Choice | undefined {
  if (option?.type !== 'select') return undefined;
  const values = option.options.flatMap((each) => ('group' in each ? each.options : [each]));
  return { name, options: values.map(({ value }) => value), current: option.currentValue, configId: option.id };
}

/** All of its modes. What `session` leaves out stays as it was in `earlier`. */
export function readChoices(session: OfferedSettings, dialect: AgentDialect | undefined, earlier: Choice[]): Choice[] {
  const find = (key: string): SessionConfigOption | undefined =>
    session.configOptions?.find((each) => (each.category ?? each.id) === key);
  const older = (name: string, ids: unknown[], current: unknown): Choice | undefined =>
    ids.length > 0
      ? { name, options: ids.map(asString).filter(Boolean), current: asString(current) }
      : earlier.find((each) => each.name === name && each.configId === undefined);
  const { availableModels, currentModelId } = asObject(session.models);
  const modelIds = asArray(availableModels).map((model) => asObject(model).modelId);
  const modeIds = (session.modes?.availableModes ?? []).map(({ id }) => id);
  return [
    selectOf('model', find('model')) ?? older('model', modelIds, currentModelId),
    selectOf('reasoning_effort', find('thought_level')),
    selectOf(MODE_CHOICE, find(dialect?.modes?.configId ?? 'mode')) ??
      older(MODE_CHOICE, modeIds, session.modes?.currentModeId),
  ].filter((choice) => choice !== undefined);
}

/** Those that cannot switch the asking off. The first is where the agent belongs unless another is chosen. */
export function safeModes(modes: Choice, dialect: AgentDialect | undefined, startedIn: string): string[] {
  const safe = dialect?.modes?.safe;
  if (Array.isArray(safe)) return safe.filter((mode) => modes.options.includes(mode));
  return [...new Set([startedIn, ...modes.options.filter((mode) => safe === 'all' || RESTRAINING_MODE.test(mode))])];
}
