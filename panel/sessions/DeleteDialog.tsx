import type { JSX } from 'solid-js';
import { forgetDraft } from '../composer/draft.ts';
import { usePanel } from '../context/panel.ts';
import { navigate } from '../context/route.ts';
import { isLive, sessionKey } from '../hub/session-status.ts';
import { FormModal } from '../ui/Modal.tsx';
import { requireStopped, type SessionDialogProps } from './actions.tsx';

export default function DeleteDialog(props: SessionDialogProps): JSX.Element {
  const { hub, route } = usePanel();
  const { id } = props.session;

  async function remove(): Promise<void> {
    if (isLive(props.session)) requireStopped(await hub.client.session.stop.mutate({ id }));
    await hub.client.session.delete.mutate({ id });
    forgetDraft(sessionKey(props.session));
    if (route().page === 's' && route().path[0] === id) navigate('#/');
  }

  return (
    <FormModal
      title={`Delete the session “${hub.titleOf(id)}”?`}
      submit={props.session.status === 'working' ? 'Stop and delete' : 'Delete'}
      danger
      blocked={hub.offline()}
      onSubmit={remove}
      onClose={props.onClose}
    >
      <p class="muted">
        Its transcript and its subagents’, its saved state, logs and every other file in the session’s own folder are
        removed for good. A workspace elsewhere is not touched.
      </p>
    </FormModal>
  );
}
