import { createSignal, createUniqueId, type JSX, Show } from 'solid-js';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { createStored } from '../../hub/stored.ts';
import { Revealed } from '../../transcript/tools/Revealed.tsx';
import { CheckField } from '../../ui/CheckField.tsx';
import { FormModal, type ModalProps } from '../../ui/Modal.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { attempt } from '../../ui/Toasts.tsx';
import { asSentence } from '../../ui/words.ts';
import { reviewStoreName } from '../summary/stored-names.ts';
import { createLandingView, LandingViewGate } from './LandingViewGate.tsx';

/** A message is for the landing after `after`, and so is not offered again once that has happened. */
type TypedMessage = { after: string | null; text: string };

export type LandInput = { message: string; commits: boolean; checkpoint: string | undefined; check?: string };

/**
 * `land` takes the place of the usual call, and `children` are its further fields.
 * `typedCheck` is offered where the project has no check.
 */
export function LandDialog(
  props: ModalProps & {
    session: Session;
    title?: string;
    typedCheck?: string;
    land?: (input: LandInput) => Promise<unknown>;
    children?: JSX.Element;
  },
): JSX.Element {
  const hub = useHub();
  const fieldId = createUniqueId();
  const view = createLandingView(props.session);
  const after = props.session.checkout?.landed?.commit ?? null;
  // What the pane showed when the dialog opened over it.
  const checkpoint = props.session.changes?.checkpoint;
  const [typed, setTyped] = createStored<TypedMessage | null>(reviewStoreName(props.session, 'landing-message'), null);
  const [keepsCommits, setKeepsCommits] = createSignal(false);
  const [runsTyped, setRunsTyped] = createSignal(true);
  const offeredCheck = (): string | undefined => (view.value()?.check ? undefined : props.typedCheck);
  const typedCheck = (): string | undefined => (runsTyped() ? offeredCheck() : undefined);

  function message(): string {
    const own = typed();
    return own?.after === after ? own.text : (view.value()?.message ?? '');
  }

  function blocked(): string | false {
    const known = view.value();
    if (!known) return 'Waiting for the hub';
    if (known.refusal) return asSentence(known.refusal);
    return !message().trim() && 'Write a commit message';
  }

  /** A landing may wait for an approval and a long check, so the pane follows it and the dialog gets out of the way. */
  async function land(): Promise<void> {
    const request = { message: message(), commits: keepsCommits(), checkpoint, check: typedCheck() };
    const landing = props.land?.(request) ?? hub.client.changes.land.mutate({ id: props.session.id, ...request });
    void attempt('land the task', landing);
  }

  return (
    <FormModal
      title={props.title ?? `Land on ${props.session.checkout?.base}`}
      submit="Land"
      blocked={hub.offline() || blocked()}
      onSubmit={land}
      onClose={props.onClose}
    >
      <LandingViewGate view={view}>
        {(known) => (
          <>
            <Show when={known().refusal}>
              {(refusal) => <NoticeBox tone="attention">{asSentence(refusal())}</NoticeBox>}
            </Show>
            <Show when={known().hasCommits}>
              <CheckField group="commits" checked={!keepsCommits()} onChecked={() => setKeepsCommits(false)}>
                As one commit
              </CheckField>
              <CheckField
                group="commits"
                checked={keepsCommits()}
                onChecked={() => setKeepsCommits(true)}
                hint="The message is then for what it left uncommitted."
              >
                As the agent’s own commits
              </CheckField>
            </Show>
            <div class="field">
              <label for={fieldId}>Commit message</label>
              <textarea
                id={fieldId}
                class="text-input changes-message"
                value={message()}
                onInput={({ currentTarget }) => setTyped({ after, text: currentTarget.value })}
              />
            </div>
            <Show when={offeredCheck()}>
              <CheckField checked={runsTyped()} onChecked={setRunsTyped}>
                Run the check that you last typed
              </CheckField>
            </Show>
            <p class="muted small changes-paths">
              <Show
                when={known().check || typedCheck()}
                fallback={
                  <>
                    No check will run. To have one, commit <code>.simplex/project.jsonc</code> with a <code>check</code>{' '}
                    command.
                  </>
                }
              >
                {(check) => (
                  <>
                    It lands only if{' '}
                    <code>
                      <Revealed text={check()} />
                    </code>{' '}
                    passes on the merged result.
                  </>
                )}
              </Show>{' '}
              Your uncommitted work stays as it is.
            </p>
            {props.children}
          </>
        )}
      </LandingViewGate>
    </FormModal>
  );
}
