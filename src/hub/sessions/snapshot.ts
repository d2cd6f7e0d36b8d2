import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isTooDeep } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { readText } from '../../system/files.ts';

const MAX_SNAPSHOT_BYTES = 8 * 1024 * 1024;

export type Snapshot = {
  /** The worker's own `state.json`, parsed; `null` if it is absent or cannot be shown. */
  state: unknown;
  readable: string | null;
  files: { state?: string; readable?: string };
  stateError: string | null;
};

/** Reads a worker's saved state for display. The hub never writes it. */
export function readSnapshot(stateDirectory: string): Snapshot {
  const snapshot: Snapshot = { state: null, readable: null, files: {}, stateError: null };
  const statePath = join(stateDirectory, 'state.json');
  const readablePath = join(stateDirectory, 'readable.md');
  if (existsSync(statePath)) snapshot.files.state = statePath;
  if (existsSync(readablePath)) snapshot.files.readable = readablePath;
  try {
    const state: unknown = JSON.parse(readText(statePath, MAX_SNAPSHOT_BYTES) ?? 'null');
    if (isTooDeep(state, 128)) throw new Error(`${statePath} is nested too deeply`);
    snapshot.state = state;
  } catch (error) {
    snapshot.stateError = errorMessage(error);
  }
  try {
    snapshot.readable = readText(readablePath, MAX_SNAPSHOT_BYTES);
  } catch (error) {
    snapshot.stateError ??= errorMessage(error);
  }
  return snapshot;
}
