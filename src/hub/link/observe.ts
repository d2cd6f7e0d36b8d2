import type { EventBody } from '../../../protocol/entries.ts';
import { asArray, asObject } from '../../../protocol/json.ts';
import type { WorkerView } from '../../../protocol/session.ts';

const MAX_CAPABILITIES = 64;

/** What an event says about the active run: its id, `null` for none, or `undefined` for nothing. */
export function activeRunAfter(event: EventBody): string | null | undefined {
  switch (event.event) {
    case 'input_admitted':
    case 'run_started':
      return event.runId || undefined;
    case 'run_finished':
      return null;
    case 'error':
      return asObject(event.data).durable === false ? null : undefined;
    case 'ready':
    case 'status': {
      const { active } = asObject(event.data);
      if (active === false) return null;
      return active === true ? event.runId || undefined : undefined;
    }
    default:
      return undefined;
  }
}

export function readWorkerView(status: unknown): WorkerView {
  const { capabilities, loop, storage_failed, memory_retention } = asObject(status);
  const { phase } = asObject(loop);
  const { max_archives } = asObject(memory_retention);
  return {
    capabilities: asArray(capabilities)
      .filter((name): name is string => typeof name === 'string' && name.length <= 128)
      .slice(0, MAX_CAPABILITIES),
    phase: typeof phase === 'string' ? phase.slice(0, 128) : null,
    storageFailed: storage_failed === true,
    maxArchives: typeof max_archives === 'number' ? max_archives : null,
  };
}
