import { randomUUID } from 'node:crypto';
import type { Approval, Decision, Verdict } from '../../../protocol/approvals.ts';
import type { CallAccess } from '../../../protocol/confinement.ts';
import type { UserAnswer } from '../../../protocol/questions.ts';
import { TRUST_TOOLS } from '../../../protocol/tool-names.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { HubError } from '../../system/errors.ts';
import type { Signal } from '../../system/signal.ts';
import type { Confirmation } from '../link/confirmation-socket.ts';
import type { Claim, Standing } from '../link/remote-call.ts';
import { familyOf } from '../sessions/family.ts';
import type { SessionState } from '../sessions/session.ts';
import type { AuditRows } from '../store/audit-rows.ts';
import { InheritedPrompts, outlastsHub } from './inherited.ts';
import { LostPrompts } from './lost-prompts.ts';
import { modeOfRun } from './modes.ts';
import {
  approvalOf,
  chosenAccess,
  denial,
  EXPIRED,
  HUB_STOPPED,
  hubRequest,
  isShown,
  type OpenPrompt,
  RUN_OVER,
  UNRECORDED,
} from './open-prompt.ts';
import { OpenPrompts, type OpenPromptsOptions } from './open-prompts.ts';
import { checkDenyRules, grantedAccess, judge, NO_OFFERS, type Policy } from './policy.ts';
import { verdictOnQuestions } from './questions.ts';
import type { Rules } from './rules.ts';
import type { Sites } from './sites.ts';
import type { TrustedServers } from './trusted-servers.ts';
import { UNATTENDED_YES } from './unattended.ts';

const MAX_OPEN_PER_SESSION = 128;
/** A hold ends this long before the deadline, so that its denial still reaches the worker. */
const HOLD_MARGIN_MS = 5000;

export type HubQuestion = {
  call: Call;
  workspace: string;
  whyAsked: string;
  /** Keeps any answer that was given beforehand from counting. */
  caution?: string;
  access?: CallAccess;
  signal?: AbortSignal;
};

export type ApprovalOptions = OpenPromptsOptions & {
  audit: AuditRows;
  rules: Rules;
  sites: Sites;
  trustedServers: TrustedServers;
  identityHoldMs: number;
  standingOf(session: SessionState, claim: Claim): Standing;
  /** How long the session's worker waits for an answer. */
  timeoutMsOf(session: SessionState): number;
};

/** Decides every confirmation: first the worker's identity, then policy, then a person. */
export class Approvals {
  readonly changed: Signal;
  readonly inherited = new InheritedPrompts((asked) => {
    this.options.recorder.queueDecision(this.options.sessions.find(asked.sessionId), asked, HUB_STOPPED, 'not-sent');
    this.changed.notify();
  });
  readonly #open: OpenPrompts;
  readonly #lost = new LostPrompts();

  constructor(private readonly options: ApprovalOptions) {
    this.#open = new OpenPrompts(options);
    this.changed = this.#open.changed;
    options.sessions.on('removed', (session) => this.retire(session, 'the session was deleted'));
    options.rules.denyChanged.listen(() => this.#applyDenyRules());
  }

  /** Takes over what the last hub left open. */
  resume(): void {
    const { audit, sessions, timeoutMsOf } = this.options;
    for (const asked of audit.openPrompts()) {
      const session = sessions.find(asked.sessionId);
      this.inherited.add(session, asked, asked.receivedAt + (session ? timeoutMsOf(session) : 0));
    }
  }

  /** Open prompts of all sessions, oldest first. */
  list(): Approval[] {
    return this.#open
      .all()
      .filter(isShown)
      .map((prompt) => approvalOf(prompt, familyOf(this.options.sessions, prompt.session)));
  }

  ask(session: SessionState, request: Confirmation): void {
    const retired = this.#lost.retiredAs(session, request);
    if (retired) return void request.answer(retired, () => {});
    const others = this.#open.of(session);
    if (others.some(({ asked }) => asked.confirmationId === request.confirmationId)) {
      return void request.abandon(1008, 'this confirmation_id is already open');
    }
    if (others.length >= MAX_OPEN_PER_SESSION) return void request.abandon(1013, 'too many open confirmations');

    const { workerId, runId, confirmationId, call } = request;
    const receivedAt = Date.now();
    const timeoutMs = request.remainingMs ?? this.options.timeoutMsOf(session);
    const holdMs = Math.max(0, Math.min(this.options.identityHoldMs, timeoutMs - HOLD_MARGIN_MS));
    const prompt: OpenPrompt = {
      session,
      request,
      asked: { id: randomUUID(), sessionId: session.id, workerId, runId, confirmationId, call, receivedAt },
      state: 'awaiting-identity',
      deadlineAt: receivedAt + timeoutMs,
      workspace: request.facts?.workspace ?? this.options.sites.of(session).workspaces[0] ?? null,
      referral: NO_OFFERS,
      timer: setTimeout(() => this.#answer(prompt, denial('identity', 'the worker did not identify itself')), holdMs),
      unlisten: session.changed.listen(() => this.#checkIdentity(prompt)),
    };
    this.#open.add(prompt);
    request.onLost(() => this.#open.drop(prompt, this.#lost.verdictOn(prompt)));
    this.#checkIdentity(prompt);
    if (prompt.state === 'awaiting-identity' && this.#open.has(prompt)) this.#open.announce(session);
  }

  /** Asks about something that the hub itself would run. No mode or rule allows it, but for a confined connection. */
  askPerson(session: SessionState, question: HubQuestion): Promise<Verdict> {
    const { call, workspace, whyAsked, caution, access, signal } = question;
    const { promise, resolve } = Promise.withResolvers<Verdict>();
    const [id, receivedAt, timeoutMs] = [randomUUID(), Date.now(), this.options.timeoutMsOf(session)];
    const ids = { workerId: '', runId: '', confirmationId: id };
    const withdraw = (): void => this.#open.abandon(prompt, denial('cancel', 'it is no longer needed'));
    const prompt: OpenPrompt = {
      ...{ session, workspace, access, state: 'pending', deadlineAt: receivedAt + timeoutMs, onVerdict: resolve },
      request: hubRequest(ids, call, timeoutMs),
      asked: { id, sessionId: session.id, ...ids, call, receivedAt },
      referral: { ...NO_OFFERS, whyAsked, ...(caution && { caution }) },
      timer: setTimeout(() => this.#open.abandon(prompt, EXPIRED), timeoutMs),
      unlisten: () => signal?.removeEventListener('abort', withdraw),
    };
    signal?.addEventListener('abort', withdraw);
    this.#open.add(prompt);
    const objection = checkDenyRules(call, this.#policyFor(prompt), 'full');
    if (objection && 'decision' in objection) this.#answer(prompt, objection);
    else if (session.record.confirmMode === 'deny')
      this.#answer(prompt, denial('mode', 'the session denies every call'));
    else if (call.name === 'network') this.#consider(prompt);
    else this.#putToPerson(prompt);
    return promise;
  }

  /** Of two people deciding one prompt, the first wins and the second gets a conflict. */
  decide(
    id: string,
    decision: Decision,
    reason: string | undefined,
    access?: CallAccess,
    answers?: UserAnswer[],
  ): void {
    const prompt = this.#open.find(id);
    if (!prompt) {
      const earlier = this.options.audit.decision(id);
      if (!earlier) throw new HubError('not_found', `there is no open approval "${id}"`);
      throw new HubError('conflict', `this call was already ${earlier.decision}: ${earlier.reason}`);
    }
    if (prompt.state === 'awaiting-identity') {
      throw new HubError('conflict', 'the worker has not identified itself yet; the call can be decided once it has');
    }
    const { questions } = prompt.request;
    let verdict: Verdict = { decision, reason: reason || 'operator decision', decidedBy: { by: 'operator' } };
    if (questions || answers) verdict = verdictOnQuestions(questions, { decision, reason, answers });
    else if (decision === 'approved') verdict.access = chosenAccess(prompt, access);
    const sent = this.#answer(prompt, verdict);
    if (sent === RUN_OVER) throw new HubError('conflict', `the call was denied: ${sent.reason}`);
    if (sent.decision !== decision) throw new HubError('storage_error', `the call was denied: ${sent.reason}`);
    const { call } = prompt.asked;
    if (decision === 'approved' && TRUST_TOOLS.includes(call.name) && reason !== UNATTENDED_YES) {
      this.options.trustedServers.remember(call, this.#policyFor(prompt).site);
    }
  }

  trustedServersOf(session: SessionState): string[] {
    return this.options.trustedServers.namesAt(this.options.sites.of(session));
  }

  /** The worker has been asked to cancel this run, so a prompt that it now drops goes on record as cancelled. */
  expectCancel(session: SessionState, runId: string): void {
    this.#lost.expectCancel(session, runId);
  }

  /** The worker is about to be ended, which is then why its open prompts are dropped. */
  expectStop(session: SessionState, reason: string): void {
    for (const prompt of this.#open.of(session)) prompt.ending = denial('stop', reason);
  }

  /** Closes a session's prompts without an answer. */
  retire(session: SessionState, reason: string): void {
    const verdict = denial('stop', reason);
    for (const prompt of this.#open.of(session)) {
      this.#lost.noteRetired(prompt, verdict);
      this.#open.abandon(prompt, verdict);
    }
  }

  /** What a worker will ask the next hub stays stored, and undecided. */
  close(): void {
    for (const prompt of this.#open.all().filter(({ session, asked }) => !outlastsHub(session, asked))) {
      this.#open.abandon(prompt, HUB_STOPPED);
    }
    this.inherited.close();
    for (const prompt of this.#open.all()) {
      this.#open.forget(prompt);
      prompt.request.abandon(1001, HUB_STOPPED.reason);
    }
  }

  /** A request's `worker_id` is only a claim. A stale identity is never compared: a restarted worker has a new one. */
  #checkIdentity(prompt: OpenPrompt): void {
    const { identity } = prompt.session.live;
    if (identity.state !== 'live' || !this.#open.has(prompt)) return;
    if (identity.workerId !== prompt.asked.workerId) this.#answer(prompt, denial('identity', 'identity mismatch'));
    else if (prompt.state === 'awaiting-identity') {
      const standing = this.#standing(prompt);
      if (standing === 'active') this.#consider(prompt);
      else if (standing === 'refused') this.#answer(prompt, RUN_OVER);
    }
  }

  /** A subagent acts only within its active run, when it asks and again when it is answered. Its commands outlast a run. */
  #standing({ session, asked }: OpenPrompt): Standing {
    const standing = session.record.parent ? this.options.standingOf(session, asked) : 'active';
    const outlastsRun = asked.call.name === 'network' && session.live.identity.state === 'live';
    return standing === 'unproven' && outlastsRun ? 'active' : standing;
  }

  #consider(prompt: OpenPrompt): void {
    prompt.state = 'pending';
    const { request } = prompt;
    const outcome = this.#judge(prompt);
    if ('decision' in outcome) return void this.#answer(prompt, outcome);
    if ('pass' in outcome) {
      this.#open.forget(prompt);
      return void request.answer({ decision: 'approved', reason: 'no rule denies it', access: outcome.pass }, () => {});
    }
    prompt.referral = outcome;
    this.#putToPerson(prompt);
  }

  /** No mode or allow rule answers a question, or trusts a repository's server. */
  #judge(prompt: OpenPrompt): ReturnType<typeof judge> {
    const { call } = prompt.asked;
    const policy = this.#policyFor(prompt);
    if (prompt.request.questions) return checkDenyRules(call, policy, 'full') ?? NO_OFFERS;
    return TRUST_TOOLS.includes(call.name) ? this.options.trustedServers.judge(call, policy) : judge(call, policy);
  }

  #putToPerson(prompt: OpenPrompt): void {
    const id = this.inherited.take(prompt.asked);
    if (id) this.#open.rename(prompt, id);
    try {
      if (!id) this.options.recorder.commitAsked(prompt.session, prompt.asked);
    } catch {
      return void this.#answer(prompt, UNRECORDED);
    }
    clearTimeout(prompt.timer);
    prompt.timer = setTimeout(() => this.#open.abandon(prompt, EXPIRED), prompt.deadlineAt - Date.now());
    this.#open.announce(prompt.session);
  }

  /** A new deny rule wins over prompts that are already open. Those awaiting identity meet it afterwards. */
  #applyDenyRules(): void {
    for (const prompt of this.#open.all().filter(({ state }) => state === 'pending')) {
      const outcome = checkDenyRules(
        prompt.asked.call,
        this.#policyFor(prompt),
        grantedAccess(prompt.asked.call, prompt.request.facts),
      );
      if (outcome && 'decision' in outcome) this.#answer(prompt, outcome);
      else if (outcome) prompt.referral = outcome;
    }
    this.changed.notify();
  }

  #policyFor({ session, asked, request }: OpenPrompt): Policy {
    const site = this.options.sites.of(session, request.facts);
    const rules = this.options.rules.applyingTo(session, site);
    return { mode: modeOfRun(session, asked.runId), isSubagent: session.record.parent !== null, rules, site };
  }

  /** Returns what was sent. */
  #answer(prompt: OpenPrompt, given: Verdict): Verdict {
    const verdict = given.decision === 'approved' && this.#standing(prompt) !== 'active' ? RUN_OVER : given;
    if (verdict.decidedBy.by === 'rule') this.options.rules.countUse(verdict.decidedBy.ruleIds);
    return this.#open.answer(prompt, verdict);
  }
}
