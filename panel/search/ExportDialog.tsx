import { createSignal, type JSX } from 'solid-js';
import { useHub } from '../hub/context.tsx';
import type { SessionDialogProps } from '../sessions/actions.tsx';
import { SelectField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import { downloadSession } from './download.ts';

export default function ExportDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id } = props.session;
  const [format, setFormat] = createSignal('Markdown');
  const isMarkdown = (): boolean => format() === 'Markdown';
  return (
    <FormModal
      title={`Export ${id}`}
      submit="Download"
      blocked={hub.offline()}
      onSubmit={() => downloadSession(hub.client, id, isMarkdown() ? 'markdown' : 'jsonl')}
      onClose={props.onClose}
    >
      <SelectField
        label="Format"
        hint={
          isMarkdown() ? 'The conversation, with each tool call and its result.' : 'Every entry of the log, one a line.'
        }
        options={['Markdown', 'JSON Lines']}
        value={format()}
        onValue={setFormat}
      />
      <p class="muted small">The file holds whatever the agent’s commands printed, secrets included.</p>
    </FormModal>
  );
}
