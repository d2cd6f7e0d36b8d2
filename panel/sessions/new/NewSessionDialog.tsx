import { createSignal, type JSX, Show } from 'solid-js';
import { createCheckoutFields } from '../../changes/summary/CheckoutFields.tsx';
import { navigate, sessionHref } from '../../context/route.ts';
import { useHub } from '../../hub/context.tsx';
import { MODE_LABELS, MODE_MEANINGS } from '../../modes/mode-choices.ts';
import { SelectField, TextField } from '../../ui/Field.tsx';
import { FormModal, type ModalProps } from '../../ui/Modal.tsx';
import { freeName, NAME_RULE } from '../../ui/names.ts';
import { folderName } from '../../ui/words.ts';
import { createAgentChoice } from './agent-choice.tsx';
import { recentFolders } from './recent-folders.ts';

/** Creates a session with a name and no message, and opens it. Its worker starts at once, so that a mistake shows while the dialog is still open. */
export default function NewSessionDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const recent = recentFolders(hub);
  const [workspace, setWorkspace] = createSignal(recent[0] ?? hub.info().cwd);
  const [typedName, setTypedName] = createSignal<string>();
  const agent = createAgentChoice();
  const { kind, form } = agent;
  const emptyMeans = (): string =>
    kind().id === 'configs' ? 'Leave it empty if the worker file names one.' : 'Empty gives it a fresh one.';
  const [mode, setMode] = createSignal<'ask' | 'auto'>('ask');
  const checkout = createCheckoutFields();
  const name = (): string => typedName() ?? freeName(folderName(workspace()), (id) => hub.session(id) !== undefined);

  async function create(): Promise<void> {
    const typed = typedName();
    // Held still, or the suggestion would step aside for the session that is being made.
    await start(setTypedName(name())).catch((error: unknown) => {
      setTypedName(typed);
      throw error;
    });
  }

  async function start(id: string): Promise<void> {
    const folder = workspace().trim();
    const spec = { ...(await form().prepare()), ...(folder && { workspace: folder, ...checkout.spec() }) };
    await hub.client.session.create.mutate({ id, spec });
    try {
      if (mode() !== 'ask') await hub.client.session.setConfirmMode.mutate({ id, mode: mode() });
      await hub.client.task.change.mutate({ id, keys: form().keys?.(), next: 'start' });
    } catch (error) {
      // A mistyped folder or model is mended here, in the dialog, and leaves no half-made session behind.
      await hub.client.session.delete.mutate({ id }).catch(() => undefined);
      throw error;
    }
    agent.remember();
    navigate(sessionHref(id));
  }

  return (
    <FormModal
      title="New session"
      submit="Create"
      blocked={hub.offline() || form().blocked?.()}
      onSubmit={create}
      onClose={props.onClose}
    >
      <TextField
        label="Workspace"
        data-autofocus
        hint={`The folder on the hub’s machine that the agent works in. ${emptyMeans()}`}
        suggestions={recent}
        value={workspace()}
        onValue={setWorkspace}
      />
      <Show when={workspace().trim()}>
        <checkout.Fields />
      </Show>
      <agent.Fields />
      <SelectField
        label="Approvals"
        hint={`${MODE_MEANINGS[mode()]}.`}
        options={[MODE_LABELS.ask, MODE_LABELS.auto]}
        value={MODE_LABELS[mode()]}
        onValue={(label) => setMode(label === MODE_LABELS.auto ? 'auto' : 'ask')}
      />
      <TextField label="Name" {...NAME_RULE} value={name()} onValue={setTypedName} />
    </FormModal>
  );
}
