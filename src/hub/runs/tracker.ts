import type { WorkerEvent } from '../../../protocol/events.ts';
import type { JsonObject } from '../../../protocol/json.ts';
import { isOpen } from '../../../protocol/requests.ts';
import type { Modes } from '../approvals/modes.ts';
import type { Links } from '../link/links.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { RequestRecord } from '../sessions/request-record.ts';
import type { SessionState } from '../sessions/session.ts';
import type { Requests } from './requests.ts';
import { afterEvent, ENDED_WITH_WORKER, inDoubt, type RequestChange } from './transitions.ts';

export type TrackerOptions = { sessions: Sessions; requests: Requests; links: Links; modes: Modes };

/** A worker that is told to end reports a plain cancel. A person who stops a session also holds its queue. */
function withCause(change: RequestChange | null, { record }: SessionState): RequestChange | null {
  const isUnasked = record.process?.state === 'stopping' && record.hold === null && !record.parent;
  return isUnasked && change?.status === 'cancelled' && !change.detail
    ? { ...change, detail: ENDED_WITH_WORKER }
    : change;
}

/** Follows each request through what its worker says. A change is stored with the event that caused it. */
export class Tracker {
  constructor(private readonly options: TrackerOptions) {
    const { links, sessions } = options;
    links.on('event', (session, event) => this.#observe(session, event));
    links.on('disconnected', (session) => this.#doubt(session));
    for (const session of sessions.inUse()) this.#doubt(session);
  }

  #observe(session: SessionState, event: WorkerEvent): void {
    const { requests, links } = this.options;
    if (session.requests.length === 0) return;
    const now = requests.now();
    for (const request of session.requests) {
      const change = withCause(afterEvent(request, event, now), session);
      if (!change || (change.state === 'rejected' && this.#dropStaleChoices(session, request, event))) continue;
      if (change.state) links.find(session)?.carried.delete(request.requestId);
      const isNewlyAdmitted = Boolean(change.runId) && request.state !== 'admitted';
      if (isNewlyAdmitted) this.#adoptOptions(session, request);
      requests.update(session, request, isNewlyAdmitted ? { ...change, confirmMode: null } : change);
    }
    if (event.name === 'run_finished') this.#adoptChoices(session, event.choices);
    // Only a status tells whether a request in doubt waits behind the run that has just ended.
    const isInDoubt = (request: RequestRecord): boolean => request.state === 'unknown' && isOpen(request);
    if (event.name === 'run_finished' && session.requests.some(isInDoubt)) links.find(session)?.askStatus();
  }

  #adoptOptions(session: SessionState, { confirmMode, modelOptions }: RequestRecord): void {
    const { sessions, modes } = this.options;
    // An ancestor may have been made stricter while the request waited.
    if (confirmMode && modes.whyTooLoose(session, confirmMode) === null) modes.set(session, confirmMode);
    if (modelOptions) sessions.update(session, { modelOptions: { ...session.record.modelOptions, ...modelOptions } });
  }

  #adoptChoices(session: SessionState, choices: JsonObject): void {
    const { modelOptions } = session.record;
    const changed = Object.entries(choices).filter(
      ([name, value]) => name in modelOptions && typeof value === 'string',
    );
    if (changed.length === 0) return;
    const adopted = Object.fromEntries(changed.map(([name, value]) => [name, String(value)]));
    this.options.sessions.update(session, { modelOptions: { ...modelOptions, ...adopted } });
  }

  /** A choice that the worker no longer offers must not cost a message. A refusal leaves the id free to be sent again. */
  #dropStaleChoices(session: SessionState, request: RequestRecord, event: WorkerEvent): boolean {
    const { sessions, links } = this.options;
    const names = Object.keys(session.record.modelOptions);
    const isOwnDoing = request.modelOptions === null && names.length > 0 && request.state === 'sent';
    if (event.name !== 'input_rejected' || event.code !== 'invalid_options' || !isOwnDoing) return false;
    const message = `The session's model choice was dropped, because the worker refused it: ${event.message}`;
    sessions.append(session, { kind: 'notice', code: 'choice-dropped', message });
    links.find(session)?.carried.delete(request.requestId);
    sessions.update(session, { modelOptions: {} });
    return true;
  }

  /** A worker with a journal will tell what it took, so nothing sent to one is in doubt. */
  #doubt(session: SessionState): void {
    const { requests } = this.options;
    for (const request of session.requests) {
      if (request.state === 'sent' && !request.isJournalled) requests.update(session, request, inDoubt(requests.now()));
    }
  }
}
