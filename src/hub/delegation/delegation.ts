import type { Database } from 'bun:sqlite';
import { join } from 'node:path';
import { z } from 'zod';
import type { StopResult } from '../../../protocol/session.ts';
import type { Settings } from '../../../protocol/settings.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import type { Logger } from '../../system/logger.ts';
import type { Approvals } from '../approvals/approvals.ts';
import type { WorkerSlots } from '../launch/slots.ts';
import type { Supervisor } from '../launch/supervisor.ts';
import type { Links } from '../link/links.ts';
import type { Queries } from '../link/queries.ts';
import { RemoteError, type RemoteRoute, readArguments } from '../link/remote-call.ts';
import type { Queue } from '../runs/queue.ts';
import { rootOf } from '../sessions/family.ts';
import type { Log } from '../sessions/log.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Writer } from '../store/writer.ts';
import { writeCapture } from './capture.ts';
import { Cascade } from './cascade.ts';
import { Children, isChild, isEnding } from './children.ts';
import { sizeOf } from './conversation.ts';
import { Conversations } from './conversations.ts';
import type { FamilyHooks } from './family-hooks.ts';
import { fork } from './fork.ts';
import { type Leftover, sweepLeftovers, whyBlocked } from './leftovers.ts';
import { Lifetimes } from './lifetimes.ts';
import { Receipts } from './receipts.ts';
import { Receiver } from './receive.ts';
import { Recovery } from './recovery.ts';
import { Roster } from './roster.ts';
import { DelegationRows } from './rows.ts';
import { send } from './send.ts';

const MAX_FRAME_BYTES = 1024 * 1024;
const MAX_ARGUMENT_BYTES = 64 * 1024;

export type DelegationOptions = {
  settings: Settings;
  logger: Logger;
  db: Database;
  writer: Writer;
  log: Log;
  sessions: Sessions;
  links: Links;
  queue: Queue;
  queries: Queries;
  approvals: Approvals;
  supervisor: Supervisor;
  slots: WorkerSlots;
  /** Built afterwards, since it takes `hooks`. */
  lifecycle(): { start(session: SessionState): Promise<void>; endWorker(session: SessionState): Promise<StopResult> };
};

export type Delegation = {
  hooks: FamilyHooks;
  routes: Record<string, RemoteRoute>;
  recovery: Recovery;
  /** Looks at `subagents/` again. `blocked` says why nobody can fork. */
  inspect(): Promise<{ blocked: string | null; leftovers: Leftover[] }>;
  /** Call it once the supervisor has adopted. */
  resume(): void;
  close(): void;
};

function limited(run: RemoteRoute['run']): RemoteRoute {
  return {
    maxFrameBytes: MAX_FRAME_BYTES,
    run(call) {
      if (sizeOf(call.arguments) <= MAX_ARGUMENT_BYTES) return run(call);
      throw new RemoteError('invalid_arguments', `the arguments are larger than ${MAX_ARGUMENT_BYTES} bytes`);
    },
  };
}

/** Subagents. A child is a session with a parent, on the same link, supervisor and store as any other. */
export function createDelegation(options: DelegationOptions): Delegation {
  const { settings, sessions, logger, lifecycle } = options;
  const { startupTimeoutMs, receiptTtlMs, conversationBytes } = settings.subagents;
  const root = join(settings.dataDir, 'subagents');
  const closing = new AbortController();
  const rows = new DelegationRows(options.db);
  const children = new Children(sessions);
  const shared = { ...options, rows, children, closed: closing.signal };

  const receipts = new Receipts(rows, settings.subagents);
  const roster = new Roster({ ...shared, ttlMs: receiptTtlMs });
  const cascade = new Cascade({ ...shared, stopInTurn: (session) => lifecycle().endWorker(session) });
  const lifetimes = new Lifetimes({ ...shared, cascade, startupTimeoutMs, start: (child) => lifecycle().start(child) });
  const conversations = new Conversations({ ...shared, maxBytes: conversationBytes });
  const receiver = new Receiver({ ...shared, roster, conversations });

  const inspect: Delegation['inspect'] = async () => ({
    blocked: whyBlocked(root),
    leftovers: await sweepLeftovers(root, sessions),
  });
  const report = async (): Promise<void> => {
    const { blocked, leftovers } = await inspect();
    if (blocked !== null) logger.warn(`no worker can fork: ${blocked}`);
    for (const { path, reason } of leftovers) {
      logger.warn(`${path} belongs to no session and is kept, because ${reason}; delete it once its worker has ended`);
    }
  };

  return {
    hooks: {
      stop: (session, stopWorker) => cascade.stop(session, stopWorker),
      kill: (session, killWorker) => cascade.kill(session, killWorker),
      requireNoChildren: (session) => cascade.requireNoChildren(session),
      descendantsOf: (session) => children.descendantsOf(session),
      stoppedChildrenOf: (session) => children.stoppedOf(session),
      rootOf: (session) => rootOf(sessions, session),
      settled: () => cascade.settled(),
      beforeSpawn(session, start, plan) {
        if (isChild(session) && isEnding(session)) throw new HubError('conflict', `${session.id} is being stopped`);
        writeCapture(session, start, plan);
        if (isChild(session)) children.update(session, { lifecycle: 'starting' });
      },
    },
    routes: {
      'subagent/clean-fork': limited((call) => {
        readArguments(z.strictObject({}), call);
        return fork({ ...shared, receipts, lifetimes }, call);
      }),
      'subagent/send': limited((call) => send({ ...shared, receipts, roster, cascade }, call)),
      'subagent/receive': limited((call) => receiver.receive(call)),
    },
    recovery: new Recovery({ ...shared, cascade }),
    inspect,
    resume() {
      lifetimes.resume();
      report().catch((error: unknown) => logger.warn(`cannot read ${root}: ${errorMessage(error)}`));
    },
    close: () => closing.abort(),
  };
}
