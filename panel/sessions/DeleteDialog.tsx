import { createSignal, type JSX, Show } from 'solid-js';
import { errorMessage } from '../../protocol/text.ts';
import { errorCode } from '../../router/client/core.ts';
import { forgetReview } from '../changes/summary/stored-names.ts';
import { type UnlandedChoice, UnlandedWork } from '../changes/summary/UnlandedWork.tsx';
import { forgetDraft } from '../composer/draft.ts';
import { usePanel } from '../context/panel.ts';
import { navigate } from '../context/route.ts';
import { isLive, sessionKey } from '../hub/session-status.ts';
import { FormModal } from '../ui/Modal.tsx';
import { toast } from '../ui/Toasts.tsx';
import { AlsoDeleted, firstOf } from './AlsoDeleted.tsx';
import { requireStopped, type SessionDialogProps } from './actions.tsx';

export default function DeleteDialog(props: SessionDialogProps): JSX.Element {
  const { hub, route } = usePanel();
  const { id } = props.session;
  /** The hub looks at the files again, and may find work that the page had not heard of. */
  const [refusal, setRefusal] = createSignal<string>();
  const [choice, setChoice] = createSignal<UnlandedChoice>();
  const hasUnheldFiles = (): boolean => refusal()?.includes('files that no checkpoint holds') ?? false;
  const hasUnlanded = (): boolean => Boolean(props.session.checkout && (props.session.changes?.files || refusal()));

  async function remove(): Promise<'stay' | undefined> {
    if (isLive(props.session)) requireStopped(await hub.client.session.stop.mutate({ id }));
    try {
      const keepBranch = choice() === 'keep';
      const discard = choice() === 'discard' || (keepBranch && hasUnheldFiles());
      const { branches = [], deletedFiles = [] } = await hub.client.session.delete.mutate({ id, discard, keepBranch });
      if (branches.length > 0) toast(`The work is kept on ${branches.join(', ')}.`);
      if (deletedFiles.length > 0) toast(`Also deleted, and in no checkpoint: ${firstOf(deletedFiles)}.`);
    } catch (error) {
      if (!props.session.checkout || errorCode(error) !== 'CONFLICT' || choice() === 'discard') throw error;
      setRefusal(errorMessage(error).split('; land that')[0]);
      // The answer was to another question.
      setChoice(undefined);
      return 'stay';
    }
    forgetDraft(sessionKey(props.session));
    forgetReview(props.session);
    if (route().page === 's' && route().path[0] === id) navigate('#/');
    return undefined;
  }

  function submitLabel(): string {
    if (choice() === 'discard') return 'Discard and delete';
    return props.session.status === 'working' ? 'Stop and delete' : 'Delete';
  }

  return (
    <FormModal
      title={`Delete the session “${hub.titleOf(id)}”?`}
      submit={submitLabel()}
      danger
      blocked={hub.offline() || (hasUnlanded() && !choice() && 'Choose what happens to its work first')}
      onSubmit={remove}
      onClose={props.onClose}
    >
      <p class="muted">
        Its transcript and its subagents’, its saved state, logs and every other file in the session’s own folder are
        removed for good.{' '}
        {props.session.checkout
          ? 'So are its checkout and checkpoints. Your own files are'
          : 'A workspace elsewhere is'}{' '}
        not touched.
      </p>
      <AlsoDeleted session={props.session} />
      <Show when={hasUnlanded()}>
        <UnlandedWork
          session={props.session}
          refusal={refusal()}
          hasUnheldFiles={hasUnheldFiles()}
          choice={choice()}
          onChoice={setChoice}
        />
      </Show>
    </FormModal>
  );
}
