import { createMemo, createSignal, For, type JSX, onMount, Show } from 'solid-js';
import type { Checkpoint } from '../../../protocol/changes.ts';
import type { Entry } from '../../../protocol/entries.ts';
import { CONVERSATION_REWIND } from '../../../protocol/extensions.ts';
import type { Session } from '../../../protocol/session.ts';
import { plural } from '../../../protocol/transcript/notices.ts';
import { useHub } from '../../hub/context.tsx';
import { createQuery } from '../../hub/query.ts';
import { CheckField } from '../../ui/CheckField.tsx';
import { FormModal, type ModalProps } from '../../ui/Modal.tsx';
import { toast } from '../../ui/Toasts.tsx';
import { asSentence } from '../../ui/words.ts';
import { PathList } from '../review/PathList.tsx';
import type { TaskReview } from '../review/review.ts';
import { checkpointLabel, checkpointTime, undoTarget } from '../review/runs.ts';
import { ConsentList } from './ConsentList.tsx';

/** The way back from the last restore, if no run has come since. */
export function redoTarget(checkpoints: Checkpoint[]): Checkpoint | undefined {
  const last = checkpoints.findLast(({ reason }) => reason === 'before-restore' || reason === 'before-run');
  return last?.reason === 'before-restore' ? last : undefined;
}

/** A sleeping worker has not said. Then only another agent is known not to, and the hub asks the rest. */
function canRewind({ worker, spec }: Session): boolean {
  return worker ? worker.capabilities.includes(CONVERSATION_REWIND) : !spec.acp;
}

export function RestoreDialog(
  props: ModalProps & { session: Session; review: TaskReview; entries: Entry[] },
): JSX.Element {
  const hub = useHub();
  const { id } = props.session;
  const { checkpoints, run, refresh } = props.review;
  const suggested = run()?.from ?? redoTarget(checkpoints())?.id ?? undoTarget(checkpoints())?.id;
  const [target, setTarget] = createSignal(suggested ?? '');
  const [conversation, setConversation] = createSignal(false);
  const [disputed, setDisputed] = createSignal<string[]>([]);
  const [overwrite, setOverwrite] = createSignal<string[]>([]);
  const byId = createMemo(() => new Map(checkpoints().map((each) => [each.id, each])));
  onMount(refresh);

  const preview = createQuery(() =>
    hub.client.changes.list.query({ id, from: props.session.changes?.checkpoint, to: target() }),
  );
  const differing = (): string[] | undefined => {
    const list = preview.value();
    return list?.to === target()
      ? list.files.flatMap(({ path, oldPath }) => (oldPath ? [oldPath, path] : path))
      : undefined;
  };

  function outlook(): string {
    const count = differing()?.length;
    if (count === undefined) return asSentence(preview.error() ?? 'Comparing with the files as they are…');
    return count === 0 ? 'The files are the same as now.' : `It differs from now in ${plural(count, 'file')}:`;
  }

  async function restore(): Promise<'stay' | undefined> {
    const keep = disputed().filter((path) => !overwrite().includes(path));
    const choice = { checkpoint: target(), conversation: conversation(), overwrite: overwrite(), keep };
    const result = await hub.client.changes.restore.mutate({ id, ...choice });
    if (result.status === 'needs-consent') {
      setDisputed([...new Set([...disputed(), ...result.paths])]);
      return 'stay';
    }
    props.review.showRun('');
    toast(`Restored ${plural(result.paths.length, 'file')}${result.conversation ? ' and the conversation' : ''}.`);
    return undefined;
  }

  return (
    <FormModal
      title="Restore a checkpoint"
      submit="Restore"
      blocked={hub.offline() || (props.session.activeRunId !== null && 'Wait for the run to end, or cancel it')}
      onSubmit={restore}
      onClose={props.onClose}
    >
      <Show
        when={disputed().length === 0}
        fallback={<ConsentList paths={disputed()} overwrite={overwrite()} onOverwrite={setOverwrite} />}
      >
        <p class="muted">The present state is saved first, so you can come back to it here.</p>
        <fieldset
          ref={(list) => onMount(() => list.querySelector(':checked')?.scrollIntoView({ block: 'nearest' }))}
          class="changes-choices"
          aria-label="Checkpoint"
        >
          <For each={[...byId().keys()].reverse()}>
            {(key) => (
              <Show when={byId().get(key)}>
                {(checkpoint) => (
                  <CheckField group="checkpoint" checked={key === target()} onChecked={() => setTarget(key)}>
                    <span class="row">
                      <span class="grow truncate">{checkpointLabel(props.entries, checkpoint(), checkpoints())}</span>
                      <span class="muted small">
                        #{key} · {checkpointTime(checkpoint())}
                      </span>
                    </span>
                  </CheckField>
                )}
              </Show>
            )}
          </For>
        </fieldset>
        <CheckField
          checked={conversation()}
          onChecked={setConversation}
          disabled={!canRewind(props.session)}
          hint={
            canRewind(props.session)
              ? 'The agent then remembers only what it knew at that point. The log keeps everything.'
              : 'This agent cannot take its conversation back. It is told which files changed.'
          }
        >
          Restore the conversation too
        </CheckField>
        <div>
          <p class="muted small">{outlook()}</p>
          <PathList paths={differing() ?? []} />
        </div>
      </Show>
    </FormModal>
  );
}
