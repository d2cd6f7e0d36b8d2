import { Tabs } from '@kobalte/core/tabs';
import { createMemo, createSignal, For, type JSX, Show } from 'solid-js';
import { createCheckoutFields } from '../../changes/summary/CheckoutFields.tsx';
import { navigate, sessionHref } from '../../context/route.ts';
import { useHub } from '../../hub/context.tsx';
import { AGENT_IS_UNCONFINED, MODE_LABELS, MODE_MEANINGS } from '../../modes/mode-choices.ts';
import { SelectField, TextField } from '../../ui/Field.tsx';
import { FormModal, type ModalProps } from '../../ui/Modal.tsx';
import { freeName, NAME_RULE } from '../../ui/names.ts';
import { TabList } from '../../ui/TabList.tsx';
import { folderName } from '../../ui/words.ts';
import { AGENT_KINDS } from './agent-forms.ts';

const MAX_RECENT_WORKSPACES = 10;

/** Creates a session and opens it. Its worker starts at once, so that a mistake shows while the dialog is still open. */
export default function NewSessionDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  // A subagent's workspace may be its parent's private folder, which goes when the parent is deleted.
  const chosen = hub.sessions.flatMap(({ spec, parent }) => (!parent && spec.workspace) || []);
  const recent = [...new Set(chosen)].slice(0, MAX_RECENT_WORKSPACES);
  const [workspace, setWorkspace] = createSignal(recent[0] ?? hub.info().cwd);
  const [typedName, setTypedName] = createSignal<string>();
  const [kindId, setKindId] = createSignal(AGENT_KINDS[0].id);
  // Made once, so that what was typed on one tab is still there after a look at another.
  const kinds = AGENT_KINDS.map((kind) => ({ ...kind, form: kind.create() }));
  const kind = createMemo(() => kinds.find((each) => each.id === kindId()));
  const [chosenMode, setChosenMode] = createSignal<'ask' | 'auto'>('ask');
  const mode = (): 'ask' | 'auto' => (kind()?.isUnconfined ? 'ask' : chosenMode());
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
    const folder = kind()?.takesWorkspace && workspace().trim();
    const spec = { ...(await kind()?.form.prepare()), ...(folder && { workspace: folder, ...checkout.spec() }) };
    await hub.client.session.create.mutate({ id, spec });
    try {
      if (mode() !== 'ask') await hub.client.session.setConfirmMode.mutate({ id, mode: mode() });
      await hub.client.session.start.mutate({ id });
    } catch (error) {
      // A mistyped folder or model is mended here, in the dialog, and leaves no half-made session behind.
      await hub.client.session.delete.mutate({ id }).catch(() => undefined);
      throw error;
    }
    navigate(sessionHref(id));
  }

  return (
    <FormModal
      title="New session"
      submit="Create"
      blocked={hub.offline() || kind()?.form.blocked?.()}
      onSubmit={create}
      onClose={props.onClose}
    >
      <Tabs class="stack" value={kindId()} onChange={setKindId}>
        <TabList label="Agent" tabs={kinds} />
        <For each={kinds}>
          {({ id, form, takesWorkspace }) => (
            <Tabs.Content class="stack" value={id}>
              <Show when={takesWorkspace}>
                <TextField
                  label="Workspace"
                  data-autofocus
                  hint="The folder on the hub’s machine that the agent works in. Empty gives it a fresh one."
                  suggestions={recent}
                  value={workspace()}
                  onValue={setWorkspace}
                />
                <Show when={workspace().trim()}>
                  <checkout.Fields />
                </Show>
              </Show>
              <form.Fields />
            </Tabs.Content>
          )}
        </For>
      </Tabs>
      <SelectField
        label="Approvals"
        hint={kind()?.isUnconfined ? `There is no Auto mode. ${AGENT_IS_UNCONFINED}` : `${MODE_MEANINGS[mode()]}.`}
        options={kind()?.isUnconfined ? [MODE_LABELS.ask] : [MODE_LABELS.ask, MODE_LABELS.auto]}
        value={MODE_LABELS[mode()]}
        onValue={(label) => setChosenMode(label === MODE_LABELS.auto ? 'auto' : 'ask')}
      />
      <TextField label="Name" {...NAME_RULE} value={name()} onValue={setTypedName} />
    </FormModal>
  );
}
