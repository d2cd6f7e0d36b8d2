import { createSignal, type JSX, Show } from 'solid-js';
import type { NewRule } from '../../protocol/approvals.ts';
import { useHub } from '../hub/context.tsx';
import { SelectField, TextField } from '../ui/Field.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { Notice } from '../ui/Notice.tsx';
import { RuleScope } from './RuleScope.tsx';

const TOOLS = ['run_command', 'spawn_process', 'send_process', 'str_replace_edit', 'write_file', 'read_text'];

export default function NewRuleDialog(props: ModalProps): JSX.Element {
  const hub = useHub();
  const [effect, setEffect] = createSignal('Allow');
  const [tool, setTool] = createSignal('run_command');
  const [prefix, setPrefix] = createSignal('');
  const [where, setWhere] = createSignal('');
  const rule = (): NewRule => ({
    effect: effect() === 'Allow' ? 'allow' : 'deny',
    tool: tool().trim(),
    commandPrefix: prefix().trim() || undefined,
    sessionId: where() || undefined,
  });

  return (
    <FormModal
      title="New rule"
      submit="Add rule"
      blocked={hub.offline() || (!rule().tool && 'Name a tool')}
      onSubmit={() => hub.client.approval.addRule.mutate(rule())}
      onClose={props.onClose}
    >
      <div class="field-pair">
        <SelectField label="Effect" options={['Allow', 'Deny']} value={effect()} onValue={setEffect} />
        <TextField label="Tool" suggestions={TOOLS} maxLength={128} value={tool()} onValue={setTool} />
      </div>
      <TextField
        data-autofocus
        label="Command starts with"
        hint="Whole words, without wildcards. Leave it empty for every call of the tool."
        placeholder="git status"
        value={prefix()}
        onValue={setPrefix}
      />
      <SelectField
        label="Where"
        options={['', ...hub.sessions.map(({ id }) => id)]}
        describe={(id) => id || 'All sessions'}
        value={where()}
        onValue={setWhere}
      />
      <Show when={rule().tool}>
        <Notice tone={rule().effect === 'allow' && !rule().commandPrefix ? 'attention' : 'neutral'}>
          {effect()} <RuleScope rule={rule()} />.
        </Notice>
      </Show>
    </FormModal>
  );
}
