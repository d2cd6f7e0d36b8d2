import type { ConfirmMode } from '../../protocol/content.ts';
import { mayHaveUnder } from '../../protocol/modes.ts';
import type { Session } from '../../protocol/session.ts';
import type { HubMirror } from '../hub/context.tsx';
import type { MenuChoice } from '../ui/Menu.tsx';

export const MODE_MEANINGS: Record<ConfirmMode, string> = {
  ask: 'A person decides each call that no rule covers',
  auto: 'Calls run unasked in a sandbox; you decide on new hosts and on leaving it',
  approve: 'Calls run unseen with your full rights, unless a deny rule stops them',
  deny: 'Every such call is refused',
};

export const MODE_LABELS: Record<ConfirmMode, string> = { ask: 'Ask', auto: 'Auto', approve: 'Approve', deny: 'Deny' };

/** Why the session can have no Auto mode, and how to get it; `false` if nothing is known against it. */
export function whyNoSandbox({ sandbox }: Session): string | false {
  if (sandbox?.available !== false) return false;
  return `No sandbox: ${sandbox.reason.replace(/\.$/, '')}. The worker checks again when it restarts.`;
}

/** The modes that the session's parent leaves it. One that it lacks the means for is blocked, with the reason. */
export function modeChoices(hub: HubMirror, session: Session): MenuChoice<ConfirmMode>[] {
  const parent = session.parent && hub.session(session.parent.sessionId);
  return (['ask', 'auto', 'approve', 'deny'] as const)
    .filter((mode) => !parent || mayHaveUnder(parent.confirmMode, mode))
    .map((mode) => ({
      value: mode,
      label: MODE_LABELS[mode],
      detail: MODE_MEANINGS[mode],
      blocked: mode === 'auto' && whyNoSandbox(session),
    }));
}

/** Whether something that the session's policy promises does not hold. `PolicyNotices` says what. */
export function hasPolicyNotices(session: Session): boolean {
  const isAutoVoid = session.confirmMode === 'auto' && whyNoSandbox(session) !== false;
  return isAutoVoid || Boolean(session.worker?.ungated) || session.ruleWarnings.length > 0;
}
