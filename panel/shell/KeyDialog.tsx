import { createMemo, createSignal, type JSX } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { toast } from '../ui/Toasts.tsx';

/** Sets, replaces or forgets a stored key, such as one that was mistyped or that a worker file names. */
export default function KeyDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const providers = createQuery(() => hub.client.config.providers.query());
  const known = createMemo(() => [...new Set(providers.value()?.flatMap(({ keyName }) => keyName ?? []))]);
  const [name, setName] = createSignal('');
  const [value, setValue] = createSignal('');

  async function save(): Promise<void> {
    await hub.client.config.setKey.mutate({ name: name().trim(), value: value() });
    toast(`${name()} is ${value().trim() ? 'stored' : 'forgotten'}. It applies from each session’s next run.`);
  }

  return (
    <FormModal
      title="Provider key"
      submit={name() && !value().trim() ? 'Forget key' : 'Store key'}
      blocked={hub.offline()}
      onSubmit={save}
      onClose={props.onClose}
    >
      <TextField
        label="Variable"
        required
        data-autofocus
        placeholder={known()[0]}
        hint="The name by which a provider or a worker file refers to the key."
        suggestions={known()}
        value={name()}
        onValue={setName}
      />
      <TextField
        label="API key"
        type="password"
        autocomplete="new-password"
        hint="Given only to workers, and never shown again. Leave it empty to forget the stored one."
        value={value()}
        onValue={setValue}
      />
    </FormModal>
  );
}
