import type { Verdict } from '../../../protocol/approvals.ts';
import type { Call } from '../../../protocol/worker-data.ts';
import { Signal } from '../../system/signal.ts';
import type { Sessions } from '../sessions/registry.ts';
import type { SessionState } from '../sessions/session.ts';
import { DEADLINE_SLACK_MS } from './lost-prompts.ts';
import { isShown, type OpenPrompt, UNRECORDED } from './open-prompt.ts';
import type { ApprovalRecorder } from './recorder.ts';

export type OpenPromptsOptions = {
  sessions: Sessions;
  recorder: ApprovalRecorder;
  /** What an approved call waits for, if anything. It ends within `limitMs`, and never rejects. */
  beforeCall(session: SessionState, call: Call, limitMs: number): Promise<void> | null;
};

/** Holds the prompts that wait for a verdict, and ends each: recorded, and delivered if its worker still listens. */
export class OpenPrompts {
  readonly changed = new Signal();
  readonly #byId = new Map<string, OpenPrompt>();
  readonly #bySession = new WeakMap<SessionState, Set<OpenPrompt>>();

  constructor(private readonly options: OpenPromptsOptions) {}

  /** Oldest first. */
  all(): OpenPrompt[] {
    return [...this.#byId.values()];
  }

  of(session: SessionState): OpenPrompt[] {
    return [...(this.#bySession.get(session) ?? [])];
  }

  find(id: string): OpenPrompt | undefined {
    return this.#byId.get(id);
  }

  has(prompt: OpenPrompt): boolean {
    return this.#byId.has(prompt.asked.id);
  }

  add(prompt: OpenPrompt): void {
    this.#byId.set(prompt.asked.id, prompt);
    this.#bySession.set(prompt.session, (this.#bySession.get(prompt.session) ?? new Set()).add(prompt));
  }

  rename(prompt: OpenPrompt, id: string): void {
    this.#byId.delete(prompt.asked.id);
    prompt.asked.id = id;
    this.#byId.set(id, prompt);
  }

  /** Stores the verdict, then sends it. What cannot be stored is denied. Returns what was sent. */
  answer(prompt: OpenPrompt, verdict: Verdict): Verdict {
    const { session, asked } = prompt;
    const { recorder } = this.options;
    let sent = verdict;
    this.forget(prompt);
    try {
      recorder.commitDecision(session, asked, verdict);
    } catch {
      sent = verdict.decision === 'approved' ? UNRECORDED : verdict;
      recorder.queueDecision(session, asked, sent, 'pending');
    }
    this.#send(prompt, sent);
    this.announce(session);
    prompt.onVerdict?.(sent);
    return sent;
  }

  /** Hangs up on the worker instead of answering. */
  abandon(prompt: OpenPrompt, verdict: Verdict): void {
    prompt.request.abandon(1001, verdict.reason);
    this.drop(prompt, verdict);
  }

  /** For one that nobody waits for any more. */
  drop(prompt: OpenPrompt, verdict: Verdict): void {
    this.forget(prompt);
    prompt.onVerdict?.(verdict);
    if (!isShown(prompt)) return;
    this.options.recorder.queueDecision(prompt.session, prompt.asked, verdict, 'not-sent');
    this.announce(prompt.session);
  }

  /** Records nothing. */
  forget(prompt: OpenPrompt): void {
    this.#byId.delete(prompt.asked.id);
    this.#bySession.get(prompt.session)?.delete(prompt);
    clearTimeout(prompt.timer);
    prompt.unlisten();
  }

  announce(session: SessionState): void {
    this.options.sessions.setLive(session, { pendingApprovals: this.of(session).filter(isShown).length });
    this.changed.notify();
  }

  #send({ session, asked, request, deadlineAt, onVerdict }: OpenPrompt, verdict: Verdict): void {
    const { recorder, beforeCall } = this.options;
    const send = (): void => request.answer(verdict, (delivery) => recorder.delivery(session, asked.id, delivery));
    const isCall = verdict.decision === 'approved' && !onVerdict && !request.questions;
    const wait = isCall ? beforeCall(session, asked.call, deadlineAt - DEADLINE_SLACK_MS - Date.now()) : null;
    if (!wait) return void send();
    let isLost = false;
    request.onLost(() => {
      isLost = true;
      recorder.delivery(session, asked.id, 'not-sent');
    });
    void wait.then(() => isLost || send());
  }
}
