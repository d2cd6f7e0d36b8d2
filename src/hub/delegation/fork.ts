import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { JsonObject } from '../../../protocol/json.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { modeOfNewChild } from '../approvals/modes.ts';
import type { WorkerSlots } from '../launch/slots.ts';
import { type RemoteCall, RemoteError } from '../link/remote-call.ts';
import { ancestorsOf } from '../sessions/family.ts';
import type { ParentLink } from '../sessions/parent-link.ts';
import type { Sessions } from '../sessions/registry.ts';
import { newSessionRecord, type SessionState } from '../sessions/session.ts';
import { type Capture, readCapture, whyNotForkable, writeChildFiles } from './capture.ts';
import { type Children, isChild } from './children.ts';
import { whyBlocked } from './leftovers.ts';
import type { Lifetimes } from './lifetimes.ts';
import type { Receipts } from './receipts.ts';

export type ForkOptions = {
  settings: Settings;
  slots: WorkerSlots;
  sessions: Sessions;
  children: Children;
  receipts: Receipts;
  lifetimes: Lifetimes;
};

function checkQuota({ children, sessions, settings, slots }: ForkOptions, parent: SessionState): void {
  const { maxLive, maxChildren, maxDepth } = settings.subagents;
  const refuse = (message: string): never => {
    throw new RemoteError('limit_exceeded', message);
  };
  if (ancestorsOf(sessions, parent).length >= maxDepth)
    refuse(`subagents may nest ${maxDepth} deep; do this work yourself`);
  if (children.of(parent).length >= maxChildren) refuse(`a worker may have ${maxChildren} subagents; stop one first`);
  if (children.all().length >= maxLive) refuse(`the hub allows ${maxLive} subagents in all`);
  // It cannot wait in line, since its parent holds a place while it waits for it.
  if (slots.isFull) refuse(`the hub allows ${slots.limit} workers, and all are in use; do this work yourself`);
}

function forkableCapture(parent: SessionState): Capture {
  const refusal = (why: string): RemoteError =>
    new RemoteError('unsupported_launch', `this worker cannot fork: ${why}`);
  let capture: Capture | null;
  try {
    capture = parent.record.process && readCapture(parent);
  } catch (error) {
    throw refusal(errorMessage(error));
  }
  if (!capture) throw refusal('the hub did not start it, or has no record of how');
  const why = whyNotForkable(capture.launch);
  if (why !== null) throw refusal(why);
  return capture;
}

function newLink({ session, workerId }: RemoteCall): ParentLink {
  return {
    ...{ sessionId: session.id, lifecycleId: session.record.lifecycleId, workerId },
    ...{ lifecycle: 'preparing', error: null, task: null, trimmedThrough: 0 },
    ...{ uncertainStart: false, terminationConfirmed: false, cleanup: null },
  };
}

/** One synchronous step, so that racing forks cannot share the last place in a quota. The launch follows by itself. */
export function fork(options: ForkOptions, call: RemoteCall): JsonObject {
  const { settings, sessions, receipts, lifetimes } = options;
  const replayed = receipts.replay(call);
  if (replayed) return replayed;

  const id = `subagent-${randomUUID()}`;
  const directory = sessions.directoryOf(id);
  const blocked = whyBlocked(dirname(directory));
  if (blocked !== null) throw new RemoteError('recovery_required', blocked);
  const { process } = call.session.record;
  if (process && process.state !== 'running') {
    throw new RemoteError('lifecycle_closed', 'the process that the hub started for this session is not running');
  }
  checkQuota(options, call.session);
  const capture = forkableCapture(call.session);

  const result = { subagent_id: id, lifecycle: 'preparing' };
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeChildFiles(directory, capture, settings.worker.confirmationTimeoutMs);
    const confirmMode = modeOfNewChild(call.session.record.confirmMode);
    const record = { ...newSessionRecord({}), confirmMode, parent: newLink(call) };
    const child = sessions.add(id, record, receipts.issue(call, result));
    if (isChild(child)) lifetimes.launch(child);
  } catch (error) {
    rmSync(directory, { recursive: true, force: true });
    throw error;
  }
  return result;
}
