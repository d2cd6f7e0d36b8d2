import { createSignal, type JSX, Show } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { Secret } from '../ui/Secret.tsx';
import { createTokenForm } from './token-form.tsx';

export function NewTokenDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const form = createTokenForm({ name: '', scope: [] });
  const [token, setToken] = createSignal<string>();

  async function submit(): Promise<'stay' | undefined> {
    if (token()) return undefined;
    setToken((await hub.client.token.create.mutate(form.value())).token);
    return 'stay';
  }

  return (
    <FormModal
      title="New token"
      submit={token() ? 'Done' : 'Create token'}
      isDone={Boolean(token())}
      blocked={!token() && hub.offline()}
      onSubmit={submit}
      onClose={props.onClose}
    >
      <Show when={token()} fallback={<form.Fields />}>
        {(value) => (
          <>
            <p>Copy it now. The hub keeps only its hash, and cannot show it again.</p>
            <Secret label="Token" value={value()} />
            <p class="muted small">
              Paste it where the panel asks for a token, or give it to a script as <code>SIMPLEX_HUB_TOKEN</code>.
            </p>
          </>
        )}
      </Show>
    </FormModal>
  );
}
