import { type Accessor, createSignal } from 'solid-js';
import type { Approval } from '../../protocol/approvals.ts';

const MAX_KEPT = 50;

/** The reason being written for denying a call; `null` while its field is closed. */
export type Reasons = (approval: Approval) => [Accessor<string | null>, (reason: string | null) => void];

/** Kept by call, not by approval: after a restart of the hub, a worker asks about the same call under a new id. */
export function createReasons(): Reasons {
  const kept = new Map<string, string>();
  return ({ sessionId, runId, call }) => {
    const key = JSON.stringify([sessionId, runId, call.id, call.name, call.arguments]);
    const [reason, setReason] = createSignal(kept.get(key) ?? null);
    function write(next: string | null): void {
      kept.delete(key);
      if (next) kept.set(key, next);
      for (const oldest of [...kept.keys()].slice(0, -MAX_KEPT)) kept.delete(oldest);
      setReason(next);
    }
    return [reason, write];
  };
}
