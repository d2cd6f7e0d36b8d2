import { createSignal, type JSX } from 'solid-js';
import { type ExportFormat, type ExportPosition, exportTexts } from '../../protocol/search.ts';
import type { HubClient } from '../../router/client/core.ts';
import { useHub } from '../hub/context.tsx';
import { download } from '../ui/download.ts';
import { SelectField } from '../ui/Field.tsx';
import { FormModal } from '../ui/Modal.tsx';
import type { SessionDialogProps } from './actions.tsx';

function downloadSession(client: HubClient, id: string, format: ExportFormat): Promise<void> {
  const texts = exportTexts<ExportPosition>((from) => client.session.export.query({ id, format, from }));
  return download(`${id}.${format === 'markdown' ? 'md' : 'jsonl'}`, texts);
}

export default function ExportDialog(props: SessionDialogProps): JSX.Element {
  const hub = useHub();
  const { id } = props.session;
  const [format, setFormat] = createSignal('Markdown');
  const isMarkdown = (): boolean => format() === 'Markdown';
  return (
    <FormModal
      title={`Export ${hub.titleOf(id)}`}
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
