import { join } from 'node:path';
import { isTooDeep } from '../../../protocol/json.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';

const MAX_SNAPSHOT_BYTES = 8 * 1024 * 1024;

export type Snapshot = {
  /** The worker's own `state.json`, parsed; `null` if it is absent or cannot be shown. */
  state: unknown;
  readable: string | null;
  files: { state?: string; readable?: string };
  stateError: string | null;
};

export type SnapshotSource = {
  sessionDirectory: string;
  /** Relative to the session's folder, as are the paths that `read` takes. */
  stateFolder: string;
  read(path: string, maxBytes: number): Promise<string | null>;
};

/** Reads a worker's saved state for display. The hub never writes it. */
export async function readSnapshot({ sessionDirectory, stateFolder, read }: SnapshotSource): Promise<Snapshot> {
  const snapshot: Snapshot = { state: null, readable: null, files: {}, stateError: null };
  const readOne = async (role: keyof Snapshot['files'], name: string): Promise<string | null> => {
    const path = join(sessionDirectory, stateFolder, name);
    try {
      const text = await read(join(stateFolder, name), MAX_SNAPSHOT_BYTES);
      if (text !== null) snapshot.files[role] = path;
      return text;
    } catch (error) {
      // One that is too large to show can still be opened by hand.
      if (error instanceof HubError && error.code === 'limit_exceeded') snapshot.files[role] = path;
      snapshot.stateError ??= errorMessage(error);
      return null;
    }
  };
  try {
    const state: unknown = JSON.parse((await readOne('state', 'state.json')) ?? 'null');
    if (isTooDeep(state, 128)) throw new Error(`${snapshot.files.state} is nested too deeply`);
    snapshot.state = state;
  } catch (error) {
    snapshot.stateError = errorMessage(error);
  }
  snapshot.readable = await readOne('readable', 'readable.md');
  return snapshot;
}
