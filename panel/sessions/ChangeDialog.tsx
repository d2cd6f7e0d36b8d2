import { createSignal, type JSX, Show } from 'solid-js';
import type { SpecChange } from '../../protocol/session.ts';
import { useHub } from '../hub/context.tsx';
import { modelInUse } from '../hub/session-status.ts';
import { TextField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import type { SessionDialogProps } from './actions.tsx';
import { createModelForm } from './ModelForm.tsx';
import { stepAfterMending } from './next-step.ts';

export default function ChangeDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id, spec } = props.session;
  const form = spec.acp ? undefined : createModelForm({ ...spec, model: modelInUse(props.session) }, id);
  const [workspace, setWorkspace] = createSignal(spec.workspace ?? '');

  /** Only what differs, since each field that is sent may cost the session its worker or its choices. */
  async function change(): Promise<void> {
    const chosen = (await form?.prepare()) ?? spec;
    const isSameServer = chosen.baseUrl === spec.baseUrl && (chosen.baseUrl || chosen.provider === spec.provider);
    const keys = form?.keys?.() ?? {};
    // A server that had no key of its own gets it with its address.
    const isNewKey = Object.keys(keys).length > 0 && chosen.baseUrl;
    const changed: SpecChange = isSameServer && !isNewKey ? {} : { ...chosen };
    if (chosen.baseUrl && chosen.api !== spec.api) changed.api = chosen.api ?? null;
    if (form && chosen.model !== modelInUse(props.session)) changed.model = chosen.model;
    const folder = workspace().trim();
    if (folder !== (spec.workspace ?? '')) changed.workspace = folder;
    await hub.client.task.change.mutate({ id, spec: changed, keys, next: stepAfterMending(props.session) });
  }

  return (
    <FormModal
      title={form ? 'Change model or workspace' : 'Change workspace'}
      submit={stepAfterMending(props.session) ? 'Save and retry' : 'Save'}
      blocked={hub.offline() || form?.blocked?.()}
      onSubmit={change}
      onClose={props.onClose}
    >
      <Show when={form} keyed>
        {({ Fields }) => <Fields />}
      </Show>
      <TextField
        label="Workspace"
        required={Boolean(spec.workspace)}
        readOnly={props.session.checkout !== null}
        hint={props.session.checkout ? 'A session with a checkout stays with its repository.' : undefined}
        value={workspace()}
        onValue={setWorkspace}
      />
      <p class="muted small">It applies from the next run. The conversation is kept.</p>
    </FormModal>
  );
}
