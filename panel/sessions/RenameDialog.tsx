import { createSignal, type JSX } from 'solid-js';
import { MAX_TITLE_LENGTH } from '../../protocol/session-name.ts';
import { useHub } from '../hub/context.tsx';
import { TextField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import type { SessionDialogProps } from './actions.tsx';

export default function RenameDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id } = props.session;
  const [title, setTitle] = createSignal(hub.titleOf(id));
  return (
    <FormModal
      title="Rename the session"
      submit="Rename"
      blocked={hub.offline() || (title().trim() === '' && 'Write a title first')}
      onSubmit={() => hub.client.session.update.mutate({ id, title: title().replace(/\s+/g, ' ') })}
      onClose={props.onClose}
    >
      <TextField
        label="Title"
        data-autofocus
        hint={`In links and on the command line it stays “${id}”.`}
        maxLength={MAX_TITLE_LENGTH}
        value={title()}
        onValue={setTitle}
        onFocus={({ currentTarget }) => currentTarget.select()}
      />
    </FormModal>
  );
}
