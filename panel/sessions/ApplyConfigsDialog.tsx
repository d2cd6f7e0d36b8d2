import { createSignal, type JSX, Show } from 'solid-js';
import type { ConfigKind } from '../../protocol/launch-config.ts';
import { useHub } from '../hub/context.tsx';
import { createQuery } from '../hub/query.ts';
import { SelectField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import type { SessionDialogProps } from './actions.tsx';

/** No library file has an empty name. */
const OWN = '';

export default function ApplyConfigsDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id, spec } = props.session;
  const library = createQuery(() => hub.client.config.list.query());
  const [chosen, setChosen] = createSignal({ launch: OWN, worker: OWN });

  const Picker = (own: { kind: ConfigKind; label: string; source: string | undefined }): JSX.Element => (
    <SelectField
      label={own.label}
      options={[OWN, ...(library.value()?.[own.kind] ?? [])]}
      describe={(name) => name || (own.source ? `Its own copy of ${own.source}` : 'The session’s own')}
      value={chosen()[own.kind]}
      onValue={(name) => setChosen({ ...chosen(), [own.kind]: name })}
    />
  );

  function apply(): Promise<unknown> {
    const { launch, worker } = chosen();
    return hub.client.session.applyConfigs.mutate({
      id,
      launchConfig: launch || undefined,
      workerConfig: worker || undefined,
    });
  }

  return (
    <FormModal
      title={`Apply configurations to ${hub.titleOf(id)}`}
      submit="Apply"
      blocked={hub.offline() || (chosen().launch === OWN && chosen().worker === OWN && 'Choose a file to copy in')}
      onSubmit={apply}
      onClose={props.onClose}
    >
      <p class="muted">
        A copy of each file that you choose replaces the session’s own. Its conversation, memory and plan stay.
      </p>
      <div class="field-pair">
        <Picker kind="launch" label="Launch file" source={spec.launchConfig} />
        <Picker kind="worker" label="Worker file" source={spec.workerConfig} />
      </div>
      <Show when={library.error()}>{(cause) => <NoticeBox tone="failed">{cause()}</NoticeBox>}</Show>
    </FormModal>
  );
}
