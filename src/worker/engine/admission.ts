import { type RunOperation, type WorkerRunOptions, workerRunOptionsSchema } from '../../../protocol/content.ts';
import type { WorkerSettings } from '../settings/load.ts';
import type { SavedState } from '../state/snapshot.ts';
import { check } from '../wire/inputs.ts';
import type { Engine } from './engine.ts';

/** Throws unless every option is one that the engine offers. */
export function checkOptions(value: unknown, engine: Engine): WorkerRunOptions {
  const options = value === undefined ? {} : check(workerRunOptionsSchema, value);
  const { available } = engine.modelOptions();
  for (const [name, choice] of Object.entries(options.model ?? {})) {
    const offered = available.find((option) => option.name === name)?.options;
    if (!offered) throw new Error(`there is no model option "${name}"`);
    if (!offered.some((option) => option === choice)) {
      throw new Error(`${name} ${JSON.stringify(choice)} is not one of: ${offered.join(', ')}`);
    }
  }
  return options;
}

/** Why the conversation cannot take this operation now, or `null`. */
export function unmetNeed(
  operation: RunOperation,
  state: SavedState,
  settings: WorkerSettings,
  engine: Engine,
): string | null {
  if (operation === 'message') return null;
  const empty = state.turns.length === 0;
  if (operation === 'continue') return empty && !state.extras.memory_file ? 'there is nothing to continue yet' : null;
  if (!engine.capabilities.includes('context-compact')) return 'this worker cannot compact';
  if (!settings.persistence.enabled) return 'compaction needs persistence.enabled';
  if (empty) return 'there is nothing to compact yet';
  if (state.loop && state.loop.phase !== 'ready') return 'the last run was cut off; send a message or continue first';
  return null;
}
