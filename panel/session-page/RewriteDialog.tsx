import { createSignal, type JSX, Show } from 'solid-js';
import type { InputBody } from '../../protocol/entries.ts';
import { textOfMessage } from '../../protocol/message-text.ts';
import { plural } from '../../protocol/transcript/notices.ts';
import { ConsentList } from '../changes/restore/ConsentList.tsx';
import { MessageEditor } from '../composer/MessageEditor.tsx';
import { newRequestId } from '../composer/request-id.ts';
import { navigate, sessionHref } from '../context/route.ts';
import { useHub } from '../hub/context.tsx';
import type { SessionDialogProps } from '../sessions/actions.tsx';
import { CheckField } from '../ui/CheckField.tsx';
import { FormModal } from '../ui/Modal.tsx';
import '../changes/changes.css';

/** Sends an earlier message again in other words: in this session, which goes back first, or in a new task. */
export default function RewriteDialog(
  props: SessionDialogProps & { message: InputBody; way: 'resend' | 'fork' },
): JSX.Element {
  const hub = useHub();
  const { id, spec } = props.session;
  const { text: before, attachments } = textOfMessage(props.message.content ?? []);
  const isFork = props.way === 'fork';
  const [text, setText] = createSignal(before);
  const [conversation, setConversation] = createSignal(!spec.acp);
  const [disputed, setDisputed] = createSignal<string[]>([]);
  const [overwrite, setOverwrite] = createSignal<string[]>([]);
  // The same for every attempt, so that one whose answer was lost does not happen twice.
  const requestId = newRequestId();

  async function submit(): Promise<'stay' | undefined> {
    const rewrite = { id, message: props.message.requestId, text: text(), requestId };
    if (isFork) return void navigate(sessionHref((await hub.client.task.fork.mutate(rewrite)).id));
    const keep = disputed().filter((path) => !overwrite().includes(path));
    const result = await hub.client.task.resend.mutate({
      ...rewrite,
      conversation: conversation(),
      overwrite: overwrite(),
      keep,
    });
    if (result.status === 'sent') return undefined;
    setDisputed([...new Set([...disputed(), ...result.paths])]);
    return 'stay';
  }

  return (
    <FormModal
      title={isFork ? 'Fork into a new task' : 'Edit and resend'}
      submit={isFork ? 'Start the fork' : 'Go back and send'}
      blocked={hub.offline() || (text().trim() === '' && 'Write a message first')}
      onSubmit={submit}
      onClose={props.onClose}
    >
      <MessageEditor text={text()} onInput={setText} />
      <p class="muted small">
        {isFork
          ? 'The new task gets a checkout with the files as they were before this message, and is told what was said up to then. This session stays as it is.'
          : 'The files go back to how they were before this message. Changes › Undo… can bring the later work back.'}
        {attachments.length > 0 && ` It keeps its ${plural(attachments.length, 'attachment')}.`}
      </p>
      <Show when={!isFork}>
        <CheckField
          checked={conversation()}
          onChecked={setConversation}
          disabled={Boolean(spec.acp)}
          hint={spec.acp && 'Another agent cannot forget. It is told which files went back.'}
        >
          Take the conversation back too
        </CheckField>
      </Show>
      <Show when={disputed().length > 0}>
        <ConsentList paths={disputed()} overwrite={overwrite()} onOverwrite={setOverwrite} />
      </Show>
    </FormModal>
  );
}
