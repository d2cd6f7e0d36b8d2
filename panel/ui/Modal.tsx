import { Dialog } from '@kobalte/core/dialog';
import X from 'lucide-solid/icons/x';
import { createSignal, type JSX, onCleanup, Show } from 'solid-js';
import { describeFailure } from '../hub/failure.ts';
import { Button, IconButton } from './Button.tsx';
import { NoticeBox } from './NoticeBox.tsx';
import { asSentence } from './words.ts';
import './overlays.css';

export type ModalProps = { onClose: () => void };

/** Open for as long as it is mounted. Focus starts on the `data-autofocus` element and returns where it came from. */
export function Modal(props: ModalProps & { class?: string; children: JSX.Element }): JSX.Element {
  const opener = document.activeElement;
  let content: HTMLElement | undefined;
  let edited = false;
  onCleanup(() =>
    queueMicrotask(() => {
      if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
    }),
  );
  return (
    <Dialog open preventScroll={false} onOpenChange={(open) => open || props.onClose()}>
      <Dialog.Portal>
        <Dialog.Overlay class="scrim" />
        <Dialog.Content
          ref={content}
          class={`dialog ${props.class ?? ''}`}
          aria-modal="true"
          onInput={(event: InputEvent) => {
            edited ||= (event.target as Element).closest('form') !== null;
          }}
          // A stray click beside a form must not cost what was typed into it.
          onInteractOutside={(event) => edited && event.preventDefault()}
          onOpenAutoFocus={(event) => {
            event.preventDefault();
            (content?.querySelector<HTMLElement>('[data-autofocus]') ?? content)?.focus();
          }}
        >
          {props.children}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog>
  );
}

/** Closes when `onSubmit` succeeds, unless it gives `'stay'`. When it throws, the message shows and everything typed stays. */
export function FormModal(
  props: ModalProps & {
    title: string;
    submit: string;
    danger?: boolean;
    /** It shows a result, so there is nothing left to cancel. */
    isDone?: boolean;
    blocked?: string | false;
    onSubmit: () => Promise<unknown>;
    children: JSX.Element;
  },
): JSX.Element {
  const [busy, setBusy] = createSignal(false);
  const [problem, setProblem] = createSignal<string>();
  const blocked = (): string | false | undefined => (busy() ? 'Waiting for the hub' : props.blocked);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (blocked()) return;
    const form = event.currentTarget as HTMLFormElement;
    setBusy(true);
    setProblem(undefined);
    try {
      if ((await props.onSubmit()) !== 'stay') props.onClose();
    } catch (error) {
      setProblem(asSentence(describeFailure(error)));
      form.querySelector<HTMLElement>('[aria-invalid=true]')?.focus();
    }
    setBusy(false);
  }

  return (
    <Modal onClose={props.onClose}>
      <form onSubmit={submit}>
        <div class="dialog-head row">
          <Dialog.Title class="grow">{props.title}</Dialog.Title>
          <IconButton label="Close" tip="" onClick={props.onClose}>
            <X />
          </IconButton>
        </div>
        <div class="dialog-body stack">
          {props.children}
          <Show when={problem()}>
            <NoticeBox tone="failed" role="alert">
              {problem()}
            </NoticeBox>
          </Show>
        </div>
        <div class="dialog-foot row">
          <Show when={!props.isDone}>
            <Button onClick={props.onClose}>Cancel</Button>
          </Show>
          <Button type="submit" variant={props.danger ? 'danger' : 'primary'} blocked={blocked()}>
            {props.submit}
          </Button>
        </div>
      </form>
    </Modal>
  );
}
