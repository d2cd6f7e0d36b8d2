import { createSignal, type JSX, Show } from 'solid-js';
import type { NewRule } from '../../protocol/approvals.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { NoticeBox } from '../ui/NoticeBox.tsx';
import { RuleScope } from './RuleScope.tsx';

const TOOLS = ['run_command', 'spawn_process', 'send_process', 'str_replace_edit', 'write_file', 'read_text'];
const COVERS = { prefix: 'Certain commands', tool: 'Every call of the tool' };

export default function NewRuleDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const [effect, setEffect] = createSignal('Allow');
  const [tool, setTool] = createSignal('run_command');
  // Chosen outright, so that a field left empty never stands for everything.
  const [covers, setCovers] = createSignal(COVERS.prefix);
  const [prefix, setPrefix] = createSignal('');
  const [where, setWhere] = createSignal('');
  const rule = (): NewRule => ({
    effect: effect() === 'Allow' ? 'allow' : 'deny',
    tool: tool().trim(),
    commandPrefix: covers() === COVERS.prefix ? prefix().trim() : undefined,
    sessionId: where() || undefined,
  });
  const missing = (): string | false =>
    (!rule().tool && 'Name a tool') || (rule().commandPrefix === '' && 'Give the first words of a command');

  return (
    <FormModal
      title="New rule"
      submit="Add rule"
      blocked={hub.offline() || missing()}
      onSubmit={() => hub.client.approval.addRule.mutate(rule())}
      onClose={props.onClose}
    >
      <div class="field-pair">
        <SelectField label="Effect" options={['Allow', 'Deny']} value={effect()} onValue={setEffect} />
        <TextField label="Tool" suggestions={TOOLS} maxLength={128} value={tool()} onValue={setTool} />
      </div>
      <SelectField label="Covers" options={Object.values(COVERS)} value={covers()} onValue={setCovers} />
      <Show when={covers() === COVERS.prefix}>
        <TextField
          data-autofocus
          label="Command starts with"
          hint="Whole words, such as “git status”, without wildcards."
          value={prefix()}
          onValue={setPrefix}
        />
      </Show>
      <SelectField
        label="Where"
        options={['', ...hub.sessions.map(({ id }) => id)]}
        describe={(id) => id || 'All sessions'}
        value={where()}
        onValue={setWhere}
      />
      <Show when={!missing()}>
        <NoticeBox tone={rule().effect === 'allow' && !rule().commandPrefix ? 'attention' : 'neutral'}>
          {effect()} <RuleScope rule={rule()} />.
        </NoticeBox>
      </Show>
    </FormModal>
  );
}
