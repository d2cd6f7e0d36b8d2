import { createEffect, type JSX, on } from 'solid-js';
import type { Session } from '../../protocol/session.ts';
import { sessionName } from '../../protocol/session-name.ts';
import { usePanel } from '../context/panel.ts';
import { May } from '../hub/May.tsx';
import { createQuery } from '../hub/query.ts';
import { Button } from '../ui/Button.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { attempt } from '../ui/Toasts.tsx';
import { createClock, formatSpan } from '../ui/time.ts';

const REFRESH_MS = 2000;

/** Why a subagent has not finished stopping, and the two things that an operator can do about it. */
export function CleanupNotice(props: { session: Session }): JSX.Element {
  const { hub, showDialog } = usePanel();
  const { id } = props.session;
  const now = createClock(REFRESH_MS);
  const recovery = createQuery(() => hub.client.subagent.recovery.query({ id }));
  createEffect(on(now, recovery.reload, { defer: true }));
  const blocked = (): string | false => hub.offline() || (!recovery.value() && 'Waiting for the hub');

  function explain(): string {
    const state = recovery.value();
    if (!state?.reason) return 'This subagent could not be removed.';
    const next = state.retryAt
      ? `The hub tries again in ${formatSpan(state.retryAt - now())}.`
      : 'The hub has given up.';
    return `This subagent is kept because ${state.reason}. ${next}`;
  }

  async function recover(action: 'retry' | 'confirm-terminated'): Promise<void> {
    const lifecycleId = recovery.value()?.lifecycleId ?? '';
    const { ok } = await hub.client.subagent.recover.mutate({ id, action, lifecycleId });
    if (!ok) throw new Error((await hub.client.subagent.recovery.query({ id })).reason);
  }

  const confirmEnded = (): void =>
    showDialog((dialog) => (
      <FormModal
        title={`Has ${sessionName(id)} ended?`}
        submit="It has ended"
        danger
        blocked={hub.offline()}
        onSubmit={() => recover('confirm-terminated')}
        onClose={dialog.onClose}
      >
        <p class="muted">
          Check that <code class="subagent-id">{props.session.process?.container ?? id}</code> is no longer running. The
          hub then deletes the subagent’s folder and stops watching it.
        </p>
      </FormModal>
    ));

  return (
    <NoticeBox
      tone="failed"
      actions={
        <May scope="admin">
          <Button size="sm" variant="ghost" blocked={blocked()} onClick={confirmEnded}>
            Mark as ended…
          </Button>
          <Button size="sm" blocked={blocked()} onClick={() => attempt('remove it', recover('retry'))}>
            Retry now
          </Button>
        </May>
      }
    >
      {explain()}
    </NoticeBox>
  );
}
