import type { StopResult, SubagentLifecycle } from '../../../protocol/session.ts';
import { HubError } from '../../system/errors.ts';
import { launcherOf } from '../launch/launchers.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import { isAlive } from '../sessions/process-record.ts';
import { type Cascade, MAX_CLEANUP_ATTEMPTS } from './cascade.ts';
import type { Child, Children } from './children.ts';

export type RecoveryAction = 'retry' | 'confirm-terminated';

export type RecoveryView = {
  /** Names this start of the child. An action must quote it. */
  lifecycleId: string;
  lifecycle: SubagentLifecycle;
  uncertainStart: boolean;
  terminationConfirmed: boolean;
  cleanupAttempts: number;
  maxCleanupAttempts: number;
  retryAt: number | null;
  reason: string;
};

export function recoveryView({ record: { lifecycleId, parent, process } }: Child): RecoveryView {
  const { lifecycle, terminationConfirmed, cleanup } = parent;
  const uncertainStart =
    parent.uncertainStart || (isAlive(process) && process.ref.kind !== 'pod' && process.ref.host.pid === null);
  return {
    ...{ lifecycleId, lifecycle, uncertainStart, terminationConfirmed },
    cleanupAttempts: cleanup?.attempts ?? 0,
    maxCleanupAttempts: MAX_CLEANUP_ATTEMPTS,
    retryAt: cleanup?.retryAt ?? null,
    reason: cleanup?.reason ?? '',
  };
}

/** What an operator can do about a child that the hub could not clean up. */
export class Recovery {
  constructor(private readonly options: { children: Children; cascade: Cascade; supervisor: Supervisor }) {}

  async recover(child: Child, action: RecoveryAction, lifecycleId: string): Promise<StopResult> {
    if (lifecycleId !== child.record.lifecycleId) {
      throw new HubError('conflict', `that is not the lifecycle ID of ${child.id}; read its recovery state again`);
    }
    if (child.record.parent.lifecycle !== 'cleanup-pending') {
      throw new HubError('conflict', `${child.id} is not waiting for cleanup`);
    }
    if (action === 'retry') return this.#retry(child);
    await this.#attest(child);
    const result = await this.#retry(child);
    return result.ok ? { ok: true, how: 'termination-confirmed', forced: false } : result;
  }

  /** Renews the budget of its descendants too, since they may be what holds it up. */
  #retry(child: Child): Promise<StopResult> {
    const { children, cascade } = this.options;
    for (const each of [...children.descendantsOf(child), child]) {
      children.update(each, { lifecycle: 'stopping', cleanup: null });
    }
    return cascade.end(child);
  }

  /** The operator's word stands in for proof, but not against it. */
  async #attest(child: Child): Promise<void> {
    const { children, supervisor } = this.options;
    const { process } = child.record;
    const liveness = process && (await launcherOf(child).probe()).liveness;
    if (liveness === 'alive' || child.live.connected) {
      throw new HubError('conflict', `${child.id} is still running; end it, or retry the cleanup`);
    }
    children.update(child, { terminationConfirmed: true });
    supervisor.declareEnded(child);
  }
}
