import type { JSX } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { requireStopped, type SessionDialogProps } from './actions.tsx';

export default function KillDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  return (
    <FormModal
      title={`Force kill the worker of “${hub.titleOf(props.session.id)}”?`}
      submit="Force kill"
      danger
      blocked={hub.offline()}
      onSubmit={() => hub.client.session.kill.mutate({ id: props.session.id }).then(requireStopped)}
      onClose={props.onClose}
    >
      <p class="muted">
        The worker and its process group end at once, with no chance to save. A command that is running may leave its
        work half done.
      </p>
    </FormModal>
  );
}
