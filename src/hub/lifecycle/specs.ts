import { isTooDeep } from '../../../protocol/json.ts';
import { type SessionSpec, type SpecChange, sessionSpecSchema } from '../../../protocol/session.ts';
import { errorMessage } from '../../../protocol/text.ts';
import { HubError } from '../../system/errors.ts';
import { resolveUserPath } from '../../system/files.ts';
import type { Logger } from '../../system/logger.ts';
import { refuseHiddenValues } from '../config/hidden-values.ts';
import type { Revision, SessionFiles } from '../config/session-files.ts';
import { DRIVER_FIELDS, isSameValue } from '../config/spec.ts';
import { meantFields } from '../config/spec-merge.ts';
import type { Requests } from '../runs/requests.ts';
import { isAlive } from '../sessions/process-record.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionRecord, SessionState } from '../sessions/session.ts';

const MAX_SPEC_BYTES = 256 * 1024;

export type SpecsOptions = {
  sessions: Sessions;
  files: SessionFiles;
  requests: Requests;
  logger: Logger;
  /** Relative workspaces start here. */
  cwd: string;
};

/** A change that has been checked, and not yet made. */
export type CheckedChange = Revision & {
  /** `model` outdates the worker and the choices made among its options; `none` does not concern a worker. */
  reach: 'none' | 'worker' | 'model';
};

function checkSize(spec: SpecChange): void {
  if (isTooDeep(spec) || JSON.stringify(spec).length > MAX_SPEC_BYTES) {
    throw new HubError('invalid_session', `the spec is larger than ${MAX_SPEC_BYTES} bytes or nested too deeply`);
  }
}

/** Another agent keeps its conversation to itself, and files it under the folder in which it works. */
function refuseLostAgentSession({ progress, requests }: SessionState, { before, after }: Revision): void {
  const hasConversation = progress.lastRunId !== null || requests.some(({ state }) => state === 'sent');
  if (!after.acp || !hasConversation) return;
  const advice = 'create a new session for that';
  if (!isSameValue(before.acp?.command, after.acp.command)) {
    throw new HubError('conflict', `another agent cannot take over this session's conversation; ${advice}`);
  }
  if (!isSameValue(before.workspace, after.workspace)) {
    throw new HubError('conflict', `this session's agent cannot take its conversation to another folder; ${advice}`);
  }
}

function refuseOtherCheckout({ record }: SessionState, { before, after }: Revision): void {
  const isSame = Bun.deepEquals(before.checkout || false, after.checkout || false);
  if (isSame && (!record.checkout || before.workspace === after.workspace)) return;
  throw new HubError(
    'conflict',
    "a session's checkout and its repository are chosen when it is created; create a new one",
  );
}

function refuseAgentBudget({ acp, budgetUsd }: SessionSpec): void {
  if (!acp || !budgetUsd) return;
  throw new HubError('invalid_session', 'another agent cannot be held to a budget; leave it out, or set it to 0');
}

function reachOf({ record }: SessionState, change: SpecChange, revision: Revision): CheckedChange['reach'] {
  const differs = (field: string): boolean => !isSameValue(revision.before[field], revision.after[field]);
  const chosen = record.modelOptions.model;
  const overrulesChoice = change.model !== undefined && chosen !== undefined && chosen !== revision.after.model;
  if (overrulesChoice || DRIVER_FIELDS.some(differs)) return 'model';
  // A worker hears of its budget while it runs.
  const readAtStart = Object.keys(sessionSpecSchema.shape).filter((field) => field !== 'budgetUsd');
  return revision.edits.length > 0 || readAtStart.some(differs) ? 'worker' : 'none';
}

/**
 * Changes a session's spec and its worker file together. The commit decides: it holds the file's edits too, so a hub
 * that is killed before it has made them leaves that to the next.
 */
export class Specs {
  constructor(private readonly options: SpecsOptions) {}

  /** The spec of a new session, as it is stored. */
  checkNew(given: SessionSpec): SessionSpec {
    const spec = this.#settle(given);
    refuseAgentBudget(spec);
    this.options.files.checkNew(spec);
    return spec;
  }

  /** Throws if the change cannot be made. */
  check(session: SessionState, given: SpecChange): CheckedChange {
    const { files } = this.options;
    checkSize(given);
    this.finishEdits(session);
    const change = this.#settle(meantFields(given, session.record.spec));
    const revision = files.revise(session, change);
    checkSize(revision.after);
    refuseOtherCheckout(session, revision);
    refuseLostAgentSession(session, revision);
    refuseAgentBudget(revision.after);
    return { ...revision, reach: reachOf(session, change, revision) };
  }

  /** Stores the change, with any other fields given. A worker that runs is outdated from here on. */
  apply(session: SessionState, { after, edits, reach }: CheckedChange, others: Partial<SessionRecord> = {}): void {
    const { requests, logger } = this.options;
    const { process, hold, modelOptions } = session.record;
    const record: Partial<SessionRecord> = {
      spec: after,
      pendingEdits: edits,
      process: reach !== 'none' && isAlive(process) ? { ...process, outdated: true } : process,
      hold: reach !== 'none' && hold?.reason === 'failed' ? null : hold,
      modelOptions: reach === 'model' ? {} : modelOptions,
      ...others,
    };
    // What an earlier message chose was meant for the old model too.
    const choosers = reach === 'model' ? session.requests.filter((request) => request.modelOptions !== null) : [];
    const writes = choosers
      .filter(({ state }) => state === 'queued')
      .map((request) => {
        const input = requests.inputOf(session, request);
        return requests.inputWrite(session, request, { ...input, options: { ...input.options, model: undefined } });
      });
    const cleared = choosers.map((request) => ({ ...request, modelOptions: null }));
    requests.commit(session, cleared, { record, writes });
    try {
      this.finishEdits(session);
    } catch (error) {
      logger.warn(`${session.id}: its worker file will be changed at the next start: ${errorMessage(error)}`);
    }
  }

  /** Makes the edits that are stored and not yet in the file. Making them twice does no harm. */
  finishEdits(session: SessionState): void {
    const { sessions, files } = this.options;
    const { pendingEdits } = session.record;
    if (pendingEdits.length === 0) return;
    files.edit(session, pendingEdits);
    sessions.commit(session, { pendingEdits: [] });
  }

  #settle<Spec extends SpecChange>(spec: Spec): Spec {
    checkSize(spec);
    refuseHiddenValues(spec);
    return spec.workspace ? { ...spec, workspace: resolveUserPath(this.options.cwd, spec.workspace) } : spec;
  }
}
