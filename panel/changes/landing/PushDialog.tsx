import { createSignal, type JSX, Show } from 'solid-js';
import type { PushResult } from '../../../protocol/changes.ts';
import type { Session } from '../../../protocol/session.ts';
import { useHub } from '../../hub/context.tsx';
import { Button } from '../../ui/Button.tsx';
import { CheckField } from '../../ui/CheckField.tsx';
import { SelectField, TextField } from '../../ui/Field.tsx';
import { FormModal, type ModalProps } from '../../ui/Modal.tsx';
import { NoticeBox } from '../../ui/NoticeBox.tsx';
import { PathDetails } from '../review/PathList.tsx';
import { createLandingView, LandingViewGate } from './LandingViewGate.tsx';

const MAX_TITLE_CHARS = 256;

export function PushedNotice(props: { pushed: PushResult }): JSX.Element {
  return (
    <NoticeBox role="status">
      Pushed {props.pushed.branch} to {props.pushed.remote}.{' '}
      <Show when={props.pushed.pullRequest?.match(/^https?:\/\/.*/)?.[0]}>
        {(address) => (
          <a href={address()} target="_blank" rel="noreferrer">
            Open the pull request
          </a>
        )}
      </Show>
      <PathDetails label="Left out" paths={props.pushed.leftOut} />
    </NoticeBox>
  );
}

export function PushDialog(
  props: ModalProps & { session: Session; onPushed: (result: PushResult) => void },
): JSX.Element {
  const hub = useHub();
  const view = createLandingView(props.session);
  const [chosenRemote, setRemote] = createSignal<string>();
  const [opensRequest, setOpensRequest] = createSignal(false);
  const [typedTitle, setTitle] = createSignal<string>();
  const [draft, setDraft] = createSignal(false);
  const remote = (): string | undefined => chosenRemote() ?? view.value()?.remotes[0];
  const title = (): string => typedTitle() ?? view.value()?.message.split('\n')[0]?.slice(0, MAX_TITLE_CHARS) ?? '';

  async function push(): Promise<void> {
    const pullRequest = opensRequest() && { title: title(), draft: draft() };
    props.onPushed(await hub.client.changes.push.mutate({ id: props.session.id, remote: remote(), pullRequest }));
  }

  return (
    <FormModal
      title={`Push ${props.session.checkout?.branch}`}
      submit="Push"
      blocked={hub.offline() || (!view.value() && 'Waiting for the hub') || (!remote() && 'Add a remote first')}
      onSubmit={push}
      onClose={props.onClose}
    >
      <LandingViewGate view={view}>
        {(known) => (
          <Show
            when={known().remotes.length > 0}
            fallback={
              <NoticeBox
                actions={
                  <Button size="sm" onClick={view.reload}>
                    Look again
                  </Button>
                }
              >
                The repository has no remote. Add one there with <code>git remote add</code>.
              </NoticeBox>
            }
          >
            <SelectField
              label="Remote"
              hint="Only the task’s branch is pushed, with your own credentials. No check runs."
              options={known().remotes}
              value={remote() ?? ''}
              onValue={setRemote}
            />
            <CheckField
              checked={opensRequest()}
              onChecked={setOpensRequest}
              disabled={!known().hasGh}
              hint={known().hasGh ? undefined : 'For this, install gh on the hub’s machine and sign in with it.'}
            >
              Open a pull request
            </CheckField>
            <Show when={opensRequest()}>
              <TextField label="Title" required maxLength={MAX_TITLE_CHARS} value={title()} onValue={setTitle} />
              <CheckField checked={draft()} onChecked={setDraft}>
                As a draft
              </CheckField>
            </Show>
          </Show>
        )}
      </LandingViewGate>
    </FormModal>
  );
}
