import { createSignal, type JSX, Show } from 'solid-js';
import type { InputPart } from '../../protocol/content.ts';
import { textOfMessage } from '../../protocol/message-text.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import { errorCode } from '../../router/client/core.ts';
import type { Draft } from '../composer/draft.ts';
import { MessageEditor } from '../composer/MessageEditor.tsx';
import { useHub } from '../hub/context.tsx';
import { FormModal, type ModalProps } from '../ui/Modal.tsx';
import { toast } from '../ui/Toasts.tsx';

export default function EditDialog(
  props: ModalProps & { target: { id: string; requestId: string }; content: InputPart[]; draft: Draft },
): JSX.Element {
  const hub = useHub();
  const { text: before, attachments } = textOfMessage(props.content);
  const [text, setText] = createSignal(before);
  const hasWords = (): boolean => text().trim() !== '';
  const isEmpty = (): boolean => !hasWords() && attachments.length === 0;

  async function save(): Promise<void> {
    const change = hasWords() ? { text: text() } : { content: attachments };
    try {
      await hub.client.session.editQueued.mutate({ ...props.target, ...change });
    } catch (error) {
      if (errorCode(error) !== 'CONFLICT' || !hasWords()) throw error;
      props.draft.restore([{ type: 'text', modality: 'text', raw: text() }]);
      toast('That message was no longer waiting. Your edited text is in the composer.', 'attention');
    }
  }

  return (
    <FormModal
      title="Edit the waiting message"
      submit="Save"
      blocked={hub.offline() || (isEmpty() && 'Write a message, or withdraw this one')}
      onSubmit={save}
      onClose={props.onClose}
    >
      <MessageEditor text={text()} onInput={setText} />
      <Show when={attachments.length > 0}>
        <p class="muted small">It keeps its {plural(attachments.length, 'attachment')}.</p>
      </Show>
    </FormModal>
  );
}
