import type { JSX } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { FormModal } from '../ui/Modal.tsx';
import type { SessionDialogProps } from './actions.tsx';
import { createConfigPair } from './ConfigPair.tsx';

export default function ApplyConfigsDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { pair, Fields } = createConfigPair(props.session.spec);
  return (
    <FormModal
      title={`Apply configurations to ${hub.titleOf(props.session.id)}`}
      submit="Apply"
      blocked={hub.offline()}
      onSubmit={() => hub.client.session.applyConfigs.mutate({ id: props.session.id, ...pair() })}
      onClose={props.onClose}
    >
      <p class="muted">These replace the session’s own two files. Its conversation, memory and plan stay.</p>
      <Fields />
    </FormModal>
  );
}
