/** What the hub knows of a session. It is read-only here: every change goes through `Sessions`. */

import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { sandboxReportSchema } from '../../../protocol/confinement.ts';
import { confirmModeSchema, modelOptionsSchema } from '../../../protocol/content.ts';
import { launcherFields, launcherKindSchema } from '../../../protocol/launch-config.ts';
import { FAILURE_CAUSES } from '../../../protocol/model-use.ts';
import { holdSchema } from '../../../protocol/request-schemas.ts';
import { type Identity, type SessionSpec, sessionSpecSchema, type WorkerView } from '../../../protocol/session.ts';
import type { Signal } from '../../system/signal.ts';
import { checkoutRecordSchema, trackingSchema } from './checkout-record.ts';
import { parentLinkSchema } from './parent-link.ts';
import { claimRecordSchema } from './pod-record.ts';
import { processRecordSchema } from './process-record.ts';
import type { RequestRecord } from './request-record.ts';
import { NO_TALLY, tallySchema } from './tally.ts';

const positionSchema = z.object({ workerId: z.string(), sequence: z.union([z.number(), z.string()]) });

/** Stored when it changes. */
export const sessionRecordSchema = z.object({
  /** The worker's credential. It survives restarts, or surviving workers would be locked out. */
  token: z.string(),
  createdAt: z.number(),
  title: z.string().nullable(),
  archived: z.boolean(),
  spec: sessionSpecSchema,
  /** What the spec's last change has still to set in the worker file: each a path of keys and its value. */
  pendingEdits: z.array(z.tuple([z.array(z.union([z.string(), z.number()])), z.unknown()])).default([]),
  confirmMode: confirmModeSchema,
  /** What its worker last said of itself, which is all that is known of the next one. */
  abilities: z.object({ sandbox: sandboxReportSchema, takesPolicy: z.boolean() }).optional(),
  modelOptions: modelOptionsSchema,
  hold: holdSchema.nullable(),
  /** Someone else starts its worker, so a message never does. */
  startedElsewhere: z.boolean(),
  /** Its deletion has begun, and the next hub finishes it if this one cannot. */
  deleting: z.boolean(),
  /** New at each supervised start; `""` before the first. */
  lifecycleId: z.string(),
  process: processRecordSchema.nullable(),
  /** Where replaced workers left off, so that what one of them sends again is known for a duplicate. */
  earlierWorkers: z.array(positionSchema),
  checkout: checkoutRecordSchema.nullable().default(null),
  /** Its claim in a cluster. It is on record before it is made, and outlasts its pods. */
  claim: claimRecordSchema.nullable().default(null),
  tracking: trackingSchema.nullable().default(null),
  parent: parentLinkSchema.readonly().nullable(),
  /** `requestId` is that of the message which every try of the task was given. */
  tries: z.object({ id: z.string(), number: z.int(), count: z.int(), requestId: z.string() }).nullable().default(null),
  /** On an imported session: how the original hub started it when it had no launch file. */
  importedLaunch: z
    .object({ launcher: z.object({ kind: launcherKindSchema, ...launcherFields }), bin: z.string() })
    .optional(),
});
export type SessionRecord = Readonly<z.infer<typeof sessionRecordSchema>>;

const count = z.int();

/** Stored in the same transaction as the events that it counts. `workerId` and `sequence` are the replay position. */
export const progressSchema = positionSchema.extend({
  stats: z.object({ events: count, gaps: count, duplicates: count, protocolErrors: count, incarnations: count }),
  lastRunId: z.string().nullable(),
  lastRunFailed: z.boolean(),
  lastFailure: z
    .object({ cause: z.enum(FAILURE_CAUSES).nullable(), keyName: z.string().nullable(), message: z.string() })
    .nullable()
    .default(null),
  /** Subagents included. What a session used before costs were kept has no price. */
  cost: tallySchema.default({ usd: null, unpriced: 1 }),
  runCost: tallySchema.default(NO_TALLY),
  /** The part of `runCost` that its own worker spent. */
  ownRunUsd: z.number().default(0),
  context: z.object({ used: z.number(), size: z.number().nullable() }).nullable().default(null),
  lastEvent: z.object({ name: z.string(), at: z.number() }).nullable(),
  attentionCursor: z.int(),
});
export type Progress = z.infer<typeof progressSchema>;

/** Known only from the worker's socket, and never stored. */
export type LiveState = Readonly<{
  connected: boolean;
  identity: Identity;
  /** Set once the connected worker has reported, and all that it had to replay has arrived. */
  worker: WorkerView | null;
  /** Kept while the socket is down, since a run goes on without it. */
  activeRunId: string | null;
  pendingApprovals: number;
  ruleWarnings: string[];
  waitingForWorker: { position: number; limit: number } | null;
}>;

export type SessionState = Readonly<{
  key: number;
  id: string;
  directory: string;
  record: SessionRecord;
  progress: Readonly<Omit<Progress, 'stats'> & { stats: Readonly<Progress['stats']> }>;
  live: LiveState;
  /** Every open request and the latest that have ended, oldest first. */
  requests: readonly RequestRecord[];
  /** Notified when anything but a counter changes. */
  changed: Signal;
  deleted: boolean;
}>;

export function newSessionRecord(spec: SessionSpec): SessionRecord {
  return {
    token: randomBytes(24).toString('base64url'),
    createdAt: Date.now(),
    title: null,
    archived: false,
    spec,
    pendingEdits: [],
    confirmMode: 'ask',
    modelOptions: {},
    hold: null,
    startedElsewhere: false,
    deleting: false,
    lifecycleId: '',
    process: null,
    earlierWorkers: [],
    checkout: null,
    claim: null,
    tracking: null,
    parent: null,
    tries: null,
  };
}

export function initialProgress(): Progress {
  return {
    workerId: '',
    sequence: 0,
    stats: { events: 0, gaps: 0, duplicates: 0, protocolErrors: 0, incarnations: 0 },
    lastRunId: null,
    lastRunFailed: false,
    lastFailure: null,
    cost: NO_TALLY,
    runCost: NO_TALLY,
    ownRunUsd: 0,
    context: null,
    lastEvent: null,
    attentionCursor: 0,
  };
}

export function initialLiveState(): LiveState {
  return {
    connected: false,
    identity: { state: 'unknown', workerId: null, since: null },
    worker: null,
    activeRunId: null,
    pendingApprovals: 0,
    ruleWarnings: [],
    waitingForWorker: null,
  };
}

/** A session that has had a worker but never a process, as an imported one may, was started elsewhere too. */
export function isStartedElsewhere({ record, progress }: SessionState): boolean {
  return record.startedElsewhere || (record.process === null && progress.workerId !== '');
}
